"""Storing workflows: their drafts, their published versions, and the triggers that publishing turns on."""

from typing import Any
from zoneinfo import ZoneInfo

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone

from postsfilter.db import write_transaction
from postsfilter.errors import Conflict, NotFound
from postsfilter.language import UNSTORABLE_CHARACTERS, fold, quote
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.models import UNFINISHED, Version, Workflow
from postsfilter_workflows.nodes.triggers import PostCreated, Schedule
from postsfilter_workflows.services.redaction import without_secrets
from postsfilter_workflows.services.validation import ValidationResult, static_parameters, validate_workflow


def find(name: str) -> Workflow | None:
    return Workflow.objects.filter(key=fold(UNSTORABLE_CHARACTERS.sub("", name).strip())).first()


def create(definition: Definition, owner: Any = None) -> Workflow:
    """Store a new draft, which need not be able to run yet."""
    return _save(Workflow(owner=owner), definition)


def save_draft(workflow_id: int, definition: Definition, revision: int | None = None) -> Workflow:
    """Replace the draft. With `revision`, raise `Conflict` if someone else has saved since that one."""
    with write_transaction():
        workflow = _lock(workflow_id, revision)
        workflow.revision += 1
        return _save(workflow, definition)


def restore(version: Version, revision: int | None = None) -> Workflow:
    """The version becomes the draft, under the name that the workflow has now."""
    with write_transaction():
        name = _lock(version.workflow_id).name
        return save_draft(version.workflow_id, read_definition(version.definition | {"name": name}), revision)


def check_revision(workflow: Workflow, revision: int | None) -> None:
    if revision not in (None, workflow.revision):
        raise Conflict("The draft has been saved elsewhere since this copy was opened. Reload it first.")


def publish(
    workflow_id: int, owner: Any = None, *, revision: int | None = None, resume: bool = True
) -> tuple[Workflow, ValidationResult]:
    """Validate and publish the draft, if it is still at `revision`. Without `resume`, a paused one stays paused."""
    with write_transaction():
        workflow = _lock(workflow_id, revision)
        result = validate_workflow(read_definition(workflow.draft))
        result.raise_errors()
        previous = workflow.published
        if previous is None or previous.definition != workflow.draft:
            number = (workflow.versions.aggregate(latest=Max("number"))["latest"] or 0) + 1
            workflow.published = Version.objects.create(workflow=workflow, number=number, definition=workflow.draft)
        workflow.owner = workflow.owner or owner
        workflow.paused = workflow.paused and not resume
        workflow.save()
        _sync_triggers(workflow, previous)
    return workflow, result


def set_paused(workflow_id: int, paused: bool) -> Workflow:
    """Pause or resume. Runs that were missed during a pause are not made up."""
    with write_transaction():
        workflow = _lock(workflow_id)
        if workflow.published is None:
            raise Conflict("This workflow has not been published.")
        workflow.paused = paused
        workflow.save()
        _sync_triggers(workflow, workflow.published)
    return workflow


def delete(workflow_id: int) -> None:
    with write_transaction():
        workflow = _lock(workflow_id)
        if workflow.runs.filter(status__in=UNFINISHED).exists():
            raise Conflict("This workflow has a run in progress. Cancel it first.")
        workflow.delete()


def _lock(workflow_id: int, revision: int | None = None) -> Workflow:
    workflow = Workflow.objects.select_for_update().filter(pk=workflow_id).first()
    if workflow is None:
        raise NotFound("Workflow not found.")
    check_revision(workflow, revision)
    return workflow


def _save(workflow: Workflow, definition: Definition) -> Workflow:
    workflow.name = definition.name
    workflow.draft = without_secrets(definition.as_json(), for_storage=True)
    try:
        with transaction.atomic():
            workflow.save()
    except IntegrityError:
        raise Conflict(f"Another workflow is called {quote(definition.name)}.") from None
    return workflow


def _sync_triggers(workflow: Workflow, previous: Version | None) -> None:
    """Update the `Trigger` rows. An unchanged trigger keeps its row, and so its due run or its waiting posts."""
    active = []
    if workflow.published and not workflow.paused:
        definition = read_definition(workflow.published.definition)
        before = read_definition(previous.definition) if previous else definition
        for node in definition.nodes:
            operation = static_parameters(node)
            if not isinstance(operation, Schedule | PostCreated):
                continue
            active.append(node.name)
            trigger, _ = workflow.triggers.get_or_create(node=node.name)
            trigger.on_posts = isinstance(operation, PostCreated)
            trigger.on_imports = isinstance(operation, PostCreated) and operation.include_imported
            old = before.by_name.get(node.name)
            is_unchanged = old and old.parameters == node.parameters and before.timezone == definition.timezone
            if not isinstance(operation, Schedule):
                trigger.next_at = None
            elif not (trigger.next_at and is_unchanged):
                trigger.next_at = next(operation.times_after(timezone.now(), ZoneInfo(definition.timezone)))
            trigger.save()
    workflow.triggers.exclude(node__in=active).delete()
