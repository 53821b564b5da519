"""Saves, starts and checks stored reports."""

from datetime import datetime
from typing import Any

from postsfilter.db import write_transaction
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.permissions import Guardian
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_reports.stored.workflow import Settings, build_workflow, first_node
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.errors import WorkflowProblem, WorkflowWarning
from postsfilter_workflows.models import Run, Workflow
from postsfilter_workflows.services import runs, workflows
from postsfilter_workflows.services.validation import (
    find_expressions,
    get_timezone,
    static_parameters,
    validate_workflow,
)

DELIVERY_LABELS = {"topic": "A new topic", "reply": "A reply", "email": "E-mail"}
DESTINATION_LABELS = {"site": "This site only", "discourse": "The Discourse forum"}


def save(settings: Settings, report: Report | None = None, owner: Any = None) -> Report:
    """Save a report and publish its workflow. If the settings hold an outdated `revision`, raise Conflict."""
    settings = dict(settings)
    revision = settings.pop("revision", None)
    if "{{" in settings["name"]:
        raise InvalidInput("A report's name cannot hold {{.")
    definition = build_workflow(settings)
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
    definition, run_fields = runs.runnable(report.workflow)
    return runs.start(definition, dry_run=dry_run, **run_fields)


def find_problems(report: Report) -> list[WorkflowProblem]:
    """The report's errors and warnings, such as for a category that an import has since renamed or hidden."""
    definition, _ = runs.runnable(report.workflow)
    findings = validate_workflow(definition)
    report_nodes = {node.name for node in definition.nodes if node.type == "action:report"}
    warnings = [note for note in findings.notes if isinstance(note, WorkflowWarning) or note.node in report_nodes]
    return findings.errors + warnings


def describe_coverage(definition: Definition, end: datetime) -> dict[str, str] | None:
    """Describe the posts that a run at `end` reads. Return None if that depends on expressions, or it would fail."""
    node = first_node(definition, "action:report")
    try:
        if node is None or find_expressions(node) or not isinstance(operation := static_parameters(node), ReportNode):
            return None
        coverage, actor = operation.coverage(end, get_timezone(definition)), operation.actor_name()
        return {
            "period": operation.period,
            "dates": coverage.dates,
            "scope": coverage.describe_scope(Guardian.for_username(actor)),
            "actor": actor,
            "link": coverage.explorer_path(actor),
        }
    except PostsFilterError:
        return None
