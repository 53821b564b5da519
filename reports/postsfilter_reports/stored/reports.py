"""A stored report. Saving one publishes the workflow that runs it."""

from datetime import datetime
from typing import Any

from postsfilter.db import write_transaction
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.permissions import Guardian
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_reports.stored.workflow import Settings, first_node, workflow_of
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.errors import WorkflowProblem, WorkflowWarning
from postsfilter_workflows.models import Run, Workflow
from postsfilter_workflows.services import runs, workflows
from postsfilter_workflows.services.validation import expressions_of, static_parameters, timezone_of, validate_workflow

DELIVERIES = {"topic": "A new topic", "reply": "A reply", "email": "E-mail"}


def save(settings: Settings, report: Report | None = None, owner: Any = None) -> Report:
    """With a `revision` among the settings, only if the report's workflow has not been saved since it had that one."""
    settings = dict(settings)
    revision = settings.pop("revision", None)
    if "{{" in settings["name"]:
        raise InvalidInput("A report's name cannot hold {{.")
    definition = workflow_of(settings)
    with write_transaction():
        if report:
            workflow = workflows.save_draft(report.workflow_id, definition, revision)
        else:
            workflow = workflows.create(definition, owner)
        workflow, _ = workflows.publish(workflow.pk, resume=False)
        saved, _ = Report.objects.update_or_create(workflow=workflow, defaults={"settings": settings})
    saved.workflow = workflow
    return saved


def is_stale(report: Report, revision: int | None) -> bool:
    return revision is not None and not Workflow.objects.filter(pk=report.workflow_id, revision=revision).exists()


def start(report: Report, dry_run: bool) -> Run:
    definition, ties = runs.runnable(report.workflow)
    return runs.start(definition, dry_run=dry_run, **ties)


def flaws(report: Report) -> list[WorkflowProblem]:
    """What will fail or be missed. An import may also have renamed or hidden something that the report names."""
    definition, _ = runs.runnable(report.workflow)
    findings = validate_workflow(definition)
    readers = {each.name for each in definition.nodes if each.type == "action:report"}
    return findings.errors + [
        note for note in findings.notes if isinstance(note, WorkflowWarning) or note.node in readers
    ]


def coverage_of(definition: Definition, end: datetime) -> dict[str, str] | None:
    """The posts that a run at that time reads. None where only the run can tell, or where it would fail."""
    node = first_node(definition, "action:report")
    try:
        if node is None or expressions_of(node) or not isinstance(operation := static_parameters(node), ReportNode):
            return None
        covered, actor = operation.coverage(end, timezone_of(definition)), operation.actor_name()
        return {
            "period": operation.period,
            "dates": covered.dates,
            "scope": covered.scope(Guardian.for_username(actor)),
            "actor": actor,
            "link": covered.explorer_path(actor),
        }
    except (PostsFilterError, InvalidFilter):
        return None
