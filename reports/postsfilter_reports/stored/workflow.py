"""A report's settings as a workflow, and back. The workflow is what runs, and the editor can change it."""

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
from postsfilter_workflows.nodes.registry import type_of
from postsfilter_workflows.services import runs
from postsfilter_workflows.services.labels import label_of

Settings = dict[str, Any]

_DELIVERY_TYPES = {"topic": "action:topic", "reply": "action:create_post", "email": "action:email"}
# The setting that says where a report goes, and the parameter that it becomes.
_DESTINATIONS = {"topic": ("category", "category"), "reply": ("topic_id", "topic_id"), "email": ("recipients", "to")}
_EMPTY: tuple[Any, ...] = (None, "", [])


def workflow_of(settings: Settings) -> Definition:
    title, text, deliver_as = f"{settings['name']}, {{{{ run.date }}}}", "{{ json.text }}", settings["deliver_as"]
    setting, parameter = _DESTINATIONS[deliver_as]
    delivery = {
        "topic": {"operation": "create", "title": title, "raw": text},
        "reply": {"raw": text},
        "email": {"subject": title, "body": text},
    }[deliver_as] | {parameter: settings.get(setting), "allow_wider_audience": settings.get("allow_wider_audience")}
    schedule, refresh = scheduled_start("Schedule", settings["cron"])
    schedule["parameters"] = {name: settings[name] for name in ("cron", "interval") if settings.get(name)}
    chosen = {name: value for name, value in settings.items() if name in ReportNode.model_fields}
    return builder.workflow(
        settings["name"],
        schedule,
        refresh,
        node("Report", "action:report", chosen, timeout_seconds=3_600, retries=1),
        node("Deliver", _DELIVERY_TYPES[deliver_as], delivery),
        description="Made from a report. Saving the report overwrites changes made here.",
        timezone=settings.get("timezone"),
    )


def first_node(definition: Definition, *types: str) -> Node | None:
    return next((each for each in definition.nodes if each.type in types), None)


def settings_of(report: Report) -> Settings:
    """As the workflow's draft has them. What the draft has no node for is as it was last saved."""
    draft = read_definition(report.workflow.draft)
    settings: Settings = report.settings | {"name": draft.name, "timezone": draft.timezone}
    if schedule := first_node(draft, "trigger:schedule"):
        settings |= {"cron": schedule.parameters.get("cron") or "", "interval": schedule.parameters.get("interval")}
    if summary := first_node(draft, "action:report"):
        for name, field in ReportNode.model_fields.items():
            given = summary.parameters.get(name)
            value = field.default if given is None else _listed(given) if field.default == [] else given
            if name in settings or value != field.default:
                settings[name] = value
    if delivery := first_node(draft, *_DELIVERY_TYPES.values()):
        deliver_as = next(kind for kind, node_type in _DELIVERY_TYPES.items() if node_type == delivery.type)
        setting, parameter = _DESTINATIONS[deliver_as]
        destination = delivery.parameters.get(parameter)
        settings |= {
            "deliver_as": deliver_as,
            setting: None if destination in _EMPTY else _listed(destination) if parameter == "to" else destination,
            "allow_wider_audience": delivery.parameters.get("allow_wider_audience") or False,
        }
    # The API leaves out what is not set, as it refuses an empty text.
    unset = [name for name in ("actor_username", "model") if settings.get(name) == ""]
    return {name: value for name, value in settings.items() if value is not None and name not in unset}


def has_unpublished_changes(report: Report) -> bool:
    """Moving a node on the canvas is no change."""
    draft, published = (
        runs.runnable(report.workflow, draft)[0].model_dump(exclude={"nodes": {"__all__": {"position"}}})
        for draft in (True, False)
    )
    return draft != published


def editor_changes(report: Report) -> list[str]:
    """What was changed in the editor that no setting can say, and so is lost when the report is saved."""
    draft = read_definition(report.workflow.draft)
    rebuilt, as_saved = workflow_of(settings_of(report)), workflow_of(report.settings)
    names = dict.fromkeys([*draft.by_name, *rebuilt.by_name])
    changes = [change for name in names for change in _node_changes(name, draft, rebuilt, as_saved)]
    if draft.by_name.keys() == rebuilt.by_name.keys() and _connections(draft) != _connections(rebuilt):
        changes.append("The connections were changed.")
    if draft.description != rebuilt.description:
        changes.append("The description was changed.")
    return changes


def _node_changes(name: str, draft: Definition, rebuilt: Definition, as_saved: Definition) -> Iterator[str]:
    edited, plain = draft.by_name.get(name), rebuilt.by_name.get(name)
    if edited is None or plain is None or edited.type != plain.type:
        yield f"The node {quote(name)} was {'removed' if edited is None else 'added' if plain is None else 'replaced'}."
        return
    actual, expected, earlier = map(_values, (edited, plain, as_saved.by_name[name]))
    # What is as it was saved, such as a title that holds the earlier name, is nobody's work.
    changed = [
        key for key in sorted({*actual, *expected}) if actual.get(key) not in (expected.get(key), earlier.get(key))
    ]
    if changed:
        yield f"The node {quote(name)} was changed: {', '.join(map(label_of, changed))}."


def _values(edited: Node) -> dict[str, Any]:
    """Its settings and parameters, without those that say nothing."""
    defaults = {}
    with suppress(InvalidWorkflow):
        defaults = {name: field.default for name, field in type_of(edited).operation_of(edited)[0].model_fields.items()}
    given = {
        name: _listed(value) if name == "to" or defaults.get(name) == [] else value
        for name, value in edited.parameters.items()
        if value not in (*_EMPTY, defaults.get(name))
    }
    return given | edited.model_dump(exclude={"parameters", "position"})


def _connections(definition: Definition) -> set[tuple[str, str]]:
    return {(each.source, each.to) for each in definition.connections}


def _listed(value: Any) -> list[Any]:
    """A node takes one name in place of a list."""
    return value if isinstance(value, list) else [value] if value else []
