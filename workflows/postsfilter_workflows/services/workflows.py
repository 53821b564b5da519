"""Keeping workflows: drafts, published versions, and the triggers that publishing arms."""

from typing import Any
from zoneinfo import ZoneInfo

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone

from postsfilter.db import write_transaction
from postsfilter.errors import Conflict, NotFound
from postsfilter.language import UNSTORABLE, fold, quote
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.models import UNFINISHED, Version, Workflow
from postsfilter_workflows.nodes.triggers import PostCreated, Schedule
from postsfilter_workflows.services.redaction import without_secrets
from postsfilter_workflows.services.validation import ValidationResult, static_parameters, validate_workflow


def find(name: str) -> Workflow | None:
    return Workflow.objects.filter(key=fold(UNSTORABLE.sub("", name).strip())).first()


def exported(stored: dict[str, Any]) -> dict[str, Any]:
    """A draft or a version for a file, which may be passed on: without any typed secret."""
    return without_secrets(read_definition(stored)).as_json()


def editable(stored: dict[str, Any]) -> dict[str, Any]:
    """A draft or a version as saving it again would store it. One that 0.1.0 stored may hold more."""
    return without_secrets(read_definition(stored), to_store=True).as_json()


def create(definition: Definition, owner: Any = None) -> Workflow:
    """A draft need not be able to run."""
    return _save(Workflow(owner=owner), definition)


def save_draft(workflow_id: int, definition: Definition, revision: int | None = None) -> Workflow:
    """With `revision`, only if nobody has saved since that one was read."""
    with write_transaction():
        workflow = _locked(workflow_id)
        check_revision(workflow, revision)
        workflow.revision += 1
        return _save(workflow, definition)


def restore(version: Version, revision: int | None = None) -> Workflow:
    """The version becomes the draft, under the name that the workflow has now."""
    with write_transaction():
        name = _locked(version.workflow_id).name
        return save_draft(version.workflow_id, read_definition(version.definition | {"name": name}), revision)


def check_revision(workflow: Workflow, revision: int | None) -> None:
    if revision not in (None, workflow.revision):
        raise Conflict("The draft has been saved elsewhere since this copy was opened. Reload it first.")


def publish(
    workflow_id: int, owner: Any = None, *, revision: int | None = None, resume: bool = True
) -> tuple[Workflow, ValidationResult]:
    """With `revision`, only if the draft is still that one. Without `resume`, a paused workflow stays paused."""
    with write_transaction():
        workflow = _locked(workflow_id)
        check_revision(workflow, revision)
        findings = validate_workflow(read_definition(workflow.draft))
        findings.refuse_errors()
        earlier = workflow.published
        if earlier is None or earlier.definition != workflow.draft:
            number = (workflow.versions.aggregate(latest=Max("number"))["latest"] or 0) + 1
            workflow.published = Version.objects.create(workflow=workflow, number=number, definition=workflow.draft)
        workflow.owner, workflow.paused = workflow.owner or owner, workflow.paused and not resume
        workflow.save()
        _arm(workflow, earlier)
    return workflow, findings


def set_paused(workflow_id: int, paused: bool) -> Workflow:
    """What would have fired during a pause is not made up."""
    with write_transaction():
        workflow = _locked(workflow_id)
        if workflow.published is None:
            raise Conflict("This workflow has not been published.")
        workflow.paused = paused
        workflow.save()
        _arm(workflow, workflow.published)
    return workflow


def delete(workflow_id: int) -> None:
    with write_transaction():
        workflow = _locked(workflow_id)
        if workflow.runs.filter(status__in=UNFINISHED).exists():
            raise Conflict("This workflow has a run in progress. Cancel it first.")
        workflow.delete()


def _locked(workflow_id: int) -> Workflow:
    workflow = Workflow.objects.select_for_update().filter(pk=workflow_id).first()
    if workflow is None:
        raise NotFound("Workflow not found.")
    return workflow


def _save(workflow: Workflow, definition: Definition) -> Workflow:
    workflow.name, workflow.draft = definition.name, editable(definition.as_json())
    try:
        with transaction.atomic():
            workflow.save()
    except IntegrityError:
        raise Conflict(f"Another workflow is called {quote(definition.name)}.") from None
    return workflow


def _arm(workflow: Workflow, earlier: Version | None) -> None:
    """A trigger that has not changed keeps its row, and with it a run that is due or a post that waits."""
    armed = []
    if workflow.published and not workflow.paused:
        definition = read_definition(workflow.published.definition)
        before = read_definition(earlier.definition) if earlier else definition
        for node in definition.nodes:
            operation = static_parameters(node)
            if not isinstance(operation, Schedule | PostCreated):
                continue
            armed.append(node.name)
            trigger, _ = workflow.triggers.get_or_create(node=node.name)
            trigger.on_posts = isinstance(operation, PostCreated)
            trigger.on_imports = isinstance(operation, PostCreated) and operation.include_imported
            old = before.by_name.get(node.name)
            if not isinstance(operation, Schedule):
                trigger.next_at = None
            elif not (
                trigger.next_at and old and (old.parameters, before.timezone) == (node.parameters, definition.timezone)
            ):
                trigger.next_at = next(operation.times_after(timezone.now(), ZoneInfo(definition.timezone)))
            trigger.save()
    workflow.triggers.exclude(node__in=armed).delete()
