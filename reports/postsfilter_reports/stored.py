"""A stored report. Saving one publishes the workflow that runs it."""

from typing import Any

from postsfilter.database import writing
from postsfilter.errors import InvalidInput
from postsfilter_reports.models import Report
from postsfilter_reports.report_workflow import Settings, workflow_of
from postsfilter_workflows import library, runs
from postsfilter_workflows.checking import check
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
        workflow = (
            library.save_draft(report.workflow_id, definition, revision) if report else library.create(definition, owner)
        )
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
