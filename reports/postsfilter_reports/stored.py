"""A stored report. Saving one publishes the workflow that runs it."""

from typing import Any

from postsfilter.database import writing
from postsfilter.errors import InvalidInput
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_workflows import building, library, runs
from postsfilter_workflows.building import node, scheduled_start
from postsfilter_workflows.checking import check
from postsfilter_workflows.definition import Definition
from postsfilter_workflows.errors import Flaw
from postsfilter_workflows.models import Run

DELIVERIES = {"topic": "A new topic", "reply": "A reply", "email": "E-mail"}

_NODE = "Report"


def save(settings: dict[str, Any], report: Report | None = None, owner: Any = None) -> Report:
    definition = _workflow_of(settings)
    with writing():
        workflow = library.save_draft(report.workflow_id, definition) if report else library.create(definition, owner)
        was_paused = workflow.paused
        library.publish(workflow.pk)
        library.set_paused(workflow.pk, was_paused)
        return Report.objects.update_or_create(workflow=workflow, defaults={"settings": settings})[0]


def start(report: Report, dry_run: bool) -> Run:
    definition, ties = runs.runnable(report.workflow)
    return runs.start(definition, dry_run=dry_run, **ties)


def flaws(report: Report) -> list[Flaw]:
    """What has gone wrong since it was saved: an import may have renamed or hidden something that it names."""
    findings = check(runs.runnable(report.workflow)[0])
    return findings.errors + [note for note in findings.notes if note.node == _NODE]


def _workflow_of(settings: dict[str, Any]) -> Definition:
    title, text = f"{settings['name']}, {{{{ run.date }}}}", "{{ json.text }}"
    if "{{" in settings["name"]:
        raise InvalidInput("A report's name cannot hold {{.")
    kind, delivery = {
        "topic": (
            "action:topic",
            {"operation": "create", "title": title, "raw": text, "category": settings.get("category")},
        ),
        "reply": ("action:create_post", {"topic_id": settings.get("topic_id"), "raw": text}),
        "email": ("action:email", {"to": settings.get("recipients"), "subject": title, "body": text}),
    }[settings["deliver_as"]]
    chosen = {name: value for name, value in settings.items() if name in ReportNode.model_fields}
    return building.workflow(
        settings["name"],
        *scheduled_start("Schedule", settings["cron"]),
        node(_NODE, "action:report", chosen, timeout_seconds=3_600, retries=1),
        node("Deliver", kind, delivery | {"allow_wider_audience": settings.get("allow_wider_audience")}),
        description="Made from a report. Saving the report overwrites changes made here.",
        timezone=settings.get("timezone"),
    )
