"""A stored report. Saving one publishes the workflow that runs it."""

from datetime import datetime
from typing import Any

from postsfilter.database import writing
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.guardian import Guardian
from postsfilter.language import InvalidFilter
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_reports.report_workflow import Settings, first_node, workflow_of
from postsfilter_workflows import library, runs
from postsfilter_workflows.checking import check, expressions_of, fixed_part, zone_of
from postsfilter_workflows.definition import Definition
from postsfilter_workflows.errors import Caution, Flaw
from postsfilter_workflows.models import Run, Workflow

DELIVERIES = {"topic": "A new topic", "reply": "A reply", "email": "E-mail"}


def save(settings: Settings, report: Report | None = None, owner: Any = None) -> Report:
    """With a `revision` among the settings, only if the report's workflow has not been saved since it had that one."""
    settings = dict(settings)
    revision = settings.pop("revision", None)
    if "{{" in settings["name"]:
        raise InvalidInput("A report's name cannot hold {{.")
    definition = workflow_of(settings)
    with writing():
        if report:
            workflow = library.save_draft(report.workflow_id, definition, revision)
        else:
            workflow = library.create(definition, owner)
        workflow, _ = library.publish(workflow.pk, resume=False)
        saved, _ = Report.objects.update_or_create(workflow=workflow, defaults={"settings": settings})
    saved.workflow = workflow
    return saved


def is_stale(report: Report, revision: int | None) -> bool:
    return revision is not None and not Workflow.objects.filter(pk=report.workflow_id, revision=revision).exists()


def start(report: Report, dry_run: bool) -> Run:
    definition, ties = runs.runnable(report.workflow)
    return runs.start(definition, dry_run=dry_run, **ties)


def flaws(report: Report) -> list[Flaw]:
    """What will fail or be missed. An import may also have renamed or hidden something that the report names."""
    definition, _ = runs.runnable(report.workflow)
    findings = check(definition)
    readers = {each.name for each in definition.nodes if each.type == "action:report"}
    return findings.errors + [note for note in findings.notes if isinstance(note, Caution) or note.node in readers]


def coverage_of(definition: Definition, end: datetime) -> dict[str, str] | None:
    """The posts that a run at that time reads. None where only the run can tell, or where it would fail."""
    node = first_node(definition, "action:report")
    try:
        if node is None or expressions_of(node) or not isinstance(operation := fixed_part(node), ReportNode):
            return None
        covered, actor = operation.coverage(end, zone_of(definition)), operation.actor_name()
        return {
            "period": operation.period,
            "dates": covered.dates,
            "scope": covered.scope(Guardian.for_username(actor)),
            "actor": actor,
            "link": covered.explorer_path(actor),
        }
    except (PostsFilterError, InvalidFilter):
        return None
