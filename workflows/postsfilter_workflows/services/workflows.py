"""Storing workflows: their drafts, their published versions, and the triggers that publishing turns on."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Max

from postsfilter.changes import assign_positions
from postsfilter.db import write_transaction
from postsfilter.errors import Conflict, InvalidInput, NotFound
from postsfilter.language import UNSTORABLE_CHARACTERS, fold, quote
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.models import UNFINISHED, Version, Workflow
from postsfilter_workflows.services.redaction import without_secrets
from postsfilter_workflows.services.triggers import update_triggers
from postsfilter_workflows.services.validation import ValidationResult, validate_workflow

DEFAULT_RUNS_PER_HOUR = 100
MAX_RUNS_PER_HOUR = 1_000_000


def find(name: str) -> Workflow | None:
    return Workflow.objects.filter(key=fold(UNSTORABLE_CHARACTERS.sub("", name).strip())).first()


def create(definition: Definition, owner: Any = None) -> Workflow:
    """Store a new draft, which need not be able to run yet."""
    return _save(Workflow(owner=owner, max_runs_per_hour=DEFAULT_RUNS_PER_HOUR), definition)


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
    position = assign_positions().last_position
    with write_transaction():
        workflow = _lock(workflow_id, revision)
        result = validate_workflow(read_definition(workflow.draft))
        result.raise_errors()
        previous = workflow.published
        if previous is None or previous.definition != workflow.draft:
            number = (workflow.versions.aggregate(latest=Max("number"))["latest"] or 0) + 1
            workflow.published = Version.objects.create(workflow=workflow, number=number, definition=workflow.draft)
        workflow.owner = workflow.owner or owner
        if resume:
            _resume(workflow)
        workflow.save()
        update_triggers(workflow, previous, position)
    return workflow, result


def set_paused(workflow_id: int, paused: bool, through_id: int | None = None) -> Workflow:
    """Pause or resume. A pause holds the queued runs, and what happens during it starts none."""
    position = assign_positions().last_position
    with write_transaction():
        workflow = _lock(workflow_id)
        if workflow.published is None:
            raise Conflict("This workflow has not been published.")
        if paused:
            workflow.paused, workflow.is_over_limit = True, False
        else:
            _resume(workflow, through_id)
        workflow.save()
        update_triggers(workflow, workflow.published, position)
    return workflow


def _resume(workflow: Workflow, through_id: int | None = None) -> None:
    """Resuming at the limit lets the held runs through: all of them, or those up to `through_id`."""
    if workflow.is_over_limit:
        last_id = workflow.runs.aggregate(last=Max("id"))["last"] or 0
        workflow.released_through = min(through_id or last_id, last_id)
    workflow.paused = workflow.is_over_limit = False


def set_limit(workflow_id: int, runs_per_hour: int | None) -> Workflow:
    if runs_per_hour is not None and not 1 <= runs_per_hour <= MAX_RUNS_PER_HOUR:
        raise InvalidInput(f"The limit is from 1 to {MAX_RUNS_PER_HOUR:,} runs an hour, or none.")
    with write_transaction():
        workflow = _lock(workflow_id)
        workflow.max_runs_per_hour = runs_per_hour
        workflow.save(update_fields=["max_runs_per_hour"])
    return workflow


def delete(workflow_id: int) -> None:
    with write_transaction():
        workflow = _lock(workflow_id)
        if workflow.runs.filter(status__in=UNFINISHED).exists():
            raise Conflict("This workflow has a run in progress. Cancel it first.")
        workflow.delete()


def _lock(workflow_id: int, revision: int | None = None) -> Workflow:
    workflow = Workflow.objects.select_for_update(no_key=True).filter(pk=workflow_id).first()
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
