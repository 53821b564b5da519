"""Converts a report's settings to a workflow and back. The workflow is what runs, and the editor can change it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from postsfilter.language import quote
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_workflows.definitions import builder
from postsfilter_workflows.definitions.builder import node, scheduled_start
from postsfilter_workflows.definitions.definition import Definition, Node, read_definition
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.labels import get_label

Settings = dict[str, Any]

_DELIVERY_TYPES = {"topic": "action:topic", "reply": "action:create_post", "email": "action:email"}
# The setting that says where a report goes, and the parameter that it becomes.
_DESTINATIONS = {"topic": ("category", "category"), "reply": ("topic_id", "topic_id"), "email": ("recipients", "to")}
_EMPTY: tuple[Any, ...] = (None, "", [])


def build_workflow(settings: Settings) -> Definition:
    title, text = settings["name"] + ", {{ run.date }}", "{{ json.text }}"
    deliver_as = settings["deliver_as"]
    setting, parameter = _DESTINATIONS[deliver_as]
    delivery = {
        "topic": {"operation": "create", "title": title, "raw": text},
        "reply": {"raw": text},
        "email": {"subject": title, "body": text},
    }[deliver_as] | {parameter: settings.get(setting), "allow_wider_audience": settings.get("allow_wider_audience")}
    if deliver_as != "email" and settings.get("deliver_to"):
        delivery["deliver_to"] = settings["deliver_to"]
    schedule, refresh = scheduled_start("Schedule", settings["cron"])
    schedule["parameters"] = {name: settings[name] for name in ("cron", "interval") if settings.get(name)}
    parameters = {name: value for name, value in settings.items() if name in ReportNode.model_fields}
    return builder.workflow(
        settings["name"],
        schedule,
        refresh,
        node("Report", "action:report", parameters, timeout_seconds=3_600, retries=1),
        node("Deliver", _DELIVERY_TYPES[deliver_as], delivery),
        description="Made from a report. Saving the report overwrites changes made here.",
        timezone=settings.get("timezone"),
    )


def first_node(definition: Definition, *types: str) -> Node | None:
    return next((node for node in definition.nodes if node.type in types), None)


def read_settings(report: Report) -> Settings:
    """Read the settings from the workflow's draft. Those whose node is missing there keep their saved values."""
    draft = read_definition(report.workflow.draft)
    settings: Settings = report.settings | {"name": draft.name, "timezone": draft.timezone}
    if schedule := first_node(draft, "trigger:schedule"):
        settings |= {"cron": schedule.parameters.get("cron") or "", "interval": schedule.parameters.get("interval")}
    if report_node := first_node(draft, "action:report"):
        for name, field in ReportNode.model_fields.items():
            value = report_node.parameters.get(name)
            if value is None:
                value = field.default
            elif field.default == []:
                value = _ensure_list(value)
            if name in settings or value != field.default:
                settings[name] = value
    if delivery := first_node(draft, *_DELIVERY_TYPES.values()):
        deliver_as = next(kind for kind, node_type in _DELIVERY_TYPES.items() if node_type == delivery.type)
        setting, parameter = _DESTINATIONS[deliver_as]
        destination = delivery.parameters.get(parameter)
        settings |= {
            "deliver_as": deliver_as,
            "deliver_to": delivery.parameters.get("deliver_to"),
            setting: None if destination in _EMPTY else _ensure_list(destination) if parameter == "to" else destination,
            "allow_wider_audience": delivery.parameters.get("allow_wider_audience") or False,
        }
    # Unset values are left out, because the API would refuse them as empty strings.
    unset = [name for name in ("actor_username", "model") if settings.get(name) == ""]
    return {name: value for name, value in settings.items() if value is not None and name not in unset}


def has_unpublished_changes(report: Report) -> bool:
    """Whether the draft differs from the published version, apart from the nodes' positions on the canvas."""
    draft, published = (
        runs.runnable(report.workflow, draft)[0].model_dump(exclude={"nodes": {"__all__": {"position"}}})
        for draft in (True, False)
    )
    return draft != published


def describe_editor_changes(report: Report) -> list[str]:
    """Describe the changes made in the editor that no setting can express. Saving the report discards them."""
    draft = read_definition(report.workflow.draft)
    rebuilt, as_saved = build_workflow(read_settings(report)), build_workflow(report.settings)
    names = dict.fromkeys([*draft.by_name, *rebuilt.by_name])
    changes = [change for name in names for change in _node_changes(name, draft, rebuilt, as_saved)]
    edges, rebuilt_edges = ({(edge.source, edge.to) for edge in graph.connections} for graph in (draft, rebuilt))
    if draft.by_name.keys() == rebuilt.by_name.keys() and edges != rebuilt_edges:
        changes.append("The connections were changed.")
    if draft.description != rebuilt.description:
        changes.append("The description was changed.")
    return changes


def _node_changes(name: str, draft: Definition, rebuilt: Definition, as_saved: Definition) -> Iterator[str]:
    edited, generated = draft.by_name.get(name), rebuilt.by_name.get(name)
    if edited is None or generated is None or edited.type != generated.type:
        change = "removed" if edited is None else "added" if generated is None else "replaced"
        yield f"The node {quote(name)} was {change}."
        return
    actual, expected, saved = map(_explicit_values, (edited, generated, as_saved.by_name[name]))
    # A value that is still as it was saved, such as a title with the report's earlier name, was not edited.
    keys = sorted({*actual, *expected})
    changed = [key for key in keys if actual.get(key) not in (expected.get(key), saved.get(key))]
    if changed:
        yield f"The node {quote(name)} was changed: {', '.join(map(get_label, changed))}."


def _explicit_values(edited: Node) -> dict[str, Any]:
    """A node's settings and parameters, without the parameters that are empty or have their default."""
    defaults = {}
    with suppress(InvalidWorkflow):
        defaults = {
            name: field.default for name, field in get_node_type(edited).get_operation(edited)[0].model_fields.items()
        }
    parameters = {
        name: _ensure_list(value) if name == "to" or defaults.get(name) == [] else value
        for name, value in edited.parameters.items()
        if value not in (*_EMPTY, defaults.get(name))
    }
    return parameters | edited.model_dump(exclude={"parameters", "position"})


def _ensure_list(value: Any) -> list[Any]:
    """A node accepts a single name where it expects a list."""
    return value if isinstance(value, list) else [value] if value else []
