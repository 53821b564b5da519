"""Starting, cancelling, retrying and describing runs. Starting only queues a run, for a worker to pick up."""

import logging
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from postsfilter.changes import caused_by, record, recording
from postsfilter.db import write_transaction
from postsfilter.errors import Conflict, InvalidInput, NotFound
from postsfilter.models import Event
from postsfilter.results import format_time
from postsfilter_workflows.definitions.definition import Definition, Node, read_definition
from postsfilter_workflows.models import RETRYABLE, UNFINISHED, NodeRun, Run, Status, Workflow
from postsfilter_workflows.nodes.triggers import RUN_FAILED, PostTrigger
from postsfilter_workflows.nodes.triggers.failures import describe_failure
from postsfilter_workflows.runtime.items import Item, read_items
from postsfilter_workflows.services.validation import static_parameters, validate_workflow
from postsfilter_workflows.services.withholding import redacted, withheld_nodes

# The rows of the nodes that a retry does not run again.
KEPT_BY_RETRY = Q(status=Status.SUCCESS) | ~Q(outputs={})

logger = logging.getLogger(__name__)


def start(definition: Definition, cause: str = Run.Cause.MANUAL, now: datetime | None = None, **fields: Any) -> Run:
    """Validate and queue a run. `fields` are `Run` fields, such as `trigger_node`, or a triggering `post_id`."""
    validate_workflow(definition, against_forum=False).raise_errors()
    now = now or timezone.now()
    if "trigger_node" not in fields:
        fields["trigger_node"] = _choose_trigger(definition, fields.get("post_id"), now).name
    return Run.objects.create(uid=uuid.uuid4(), definition=definition.as_json(), cause=cause, now=now, **fields)


def _choose_trigger(definition: Definition, post_id: int | None, now: datetime) -> Node:
    """For a post, the trigger whose query it matches. Otherwise the manual trigger, or else the first."""
    triggers = [node for node in definition.nodes if node.type.startswith("trigger:")]
    if post_id is None:
        return next((node for node in triggers if node.type == "trigger:manual"), triggers[0])
    with_query = [(node, each) for node in triggers if isinstance(each := static_parameters(node), PostTrigger)]
    for node, operation in with_query:
        if operation.find_post(definition.timezone, post_id, now):
            return node
    raise InvalidInput(
        f"Post {post_id} does not match the query of the trigger, or its actor cannot see the post."
        if with_query
        else "Only a workflow whose trigger has a query, such as Post created, can be run on a post."
    )


def runnable(workflow: Workflow, draft: bool = False) -> tuple[Definition, dict[str, Any]]:
    """Return the published definition, or else the draft, and the `Run` fields that link a run to it."""
    version = None if draft else workflow.published
    definition = read_definition(version.definition if version else workflow.draft)
    return definition, {"workflow": workflow, "version": version and version.number}


def finish(run_id: int, attempt: int, status: str, error: str = "") -> bool:
    """End this attempt of the run. Return False if it has ended already."""
    with transaction.atomic():
        run = Run.objects.select_for_update().filter(pk=run_id, attempt=attempt, status__in=UNFINISHED).first()
        if run is None:
            return False
        run.status, run.error, run.finished_at = status, error, timezone.now()
        run.notice_due = status == Status.ERROR and run.cause not in Run.BY_HAND
        run.save(update_fields=["status", "error", "finished_at", "notice_due"])
        if status != Status.SUCCESS:
            run.nodes.filter(status__in=UNFINISHED).update(status=Status.CANCELLED, finished_at=run.finished_at)
        if status == Status.ERROR and run.workflow_id and not run.dry_run:
            with caused_by(run.onward_chain), recording(origin="workflow"):
                record([Event(type=RUN_FAILED, subject_id=run.pk, after=describe_failure(run))])
    # A command prints its run's failure itself.
    level = logging.WARNING if status == Status.ERROR and run.cause != Run.Cause.COMMAND else logging.INFO
    logger.log(level, "Run %d of %r ended as %s.%s", run.pk, run.definition["name"], status, error and f" {error!r}")
    return True


def cancel(run: Run) -> None:
    if not finish(run.pk, run.attempt, Status.CANCELLED):
        raise Conflict("This run has ended already.")


def cancel_queued(workflow: Workflow, through_id: int | None = None) -> int:
    """Cancel the workflow's queued runs, and return their number. `through_id` spares those that came later."""
    queued = workflow.runs.filter(status=Status.QUEUED, **({} if through_id is None else {"pk__lte": through_id}))
    with transaction.atomic():
        count = queued.update(status=Status.CANCELLED, finished_at=(now := timezone.now()))
        left = NodeRun.objects.filter(run__workflow=workflow, run__status=Status.CANCELLED, status__in=UNFINISHED)
        left.update(status=Status.CANCELLED, finished_at=now)
    return count


def retry(run_id: int) -> Run:
    """Resume a run where it stopped. Nodes that succeeded keep their items, and no write is repeated."""
    with write_transaction():
        run = lock_retryable(run_id)
        run.nodes.exclude(KEPT_BY_RETRY).delete()
        run.status, run.error, run.finished_at, run.attempt = Status.QUEUED, "", None, run.attempt + 1
        run.save()
    return run


def lock_retryable(run_id: int) -> Run:
    run = Run.objects.select_for_update().filter(pk=run_id).first()
    if run is None:
        raise NotFound("Run not found.")
    if run.status not in RETRYABLE:
        raise Conflict("Only a run that failed, was cancelled or was skipped can be retried.")
    if run.replaced_by_id:
        raise Conflict(f"Run {run.replaced_by_id} has been started in this run's place.")
    return run


def describe(run: Run) -> dict[str, Any]:
    fields = ("id", "workflow_id", "version", "cause", "status", "dry_run", "replaced_by_id")
    data = {name: getattr(run, name) for name in fields}
    for name in ("now", "created_at", "finished_at"):
        data[name] = format_time(moment) if (moment := getattr(run, name)) else None
    return data | {"name": run.definition["name"], "error": visible_error(run) or None}


def visible_error(run: Run, rows: list[NodeRun] | None = None) -> str:
    """The run's error, without the part that is withheld. `rows` are its `node_runs`, where those are at hand."""
    if run.status != Status.ERROR:
        return run.error
    failed = [row for row in rows or node_runs(run) if row.status == Status.ERROR and not row.outputs]
    if any(row.is_withheld for row in failed):
        return "\n".join(f"{row.name}: {row.error}" for row in failed)
    return run.error


def node_runs(run: Run) -> list[NodeRun]:
    """A row to show for each node, in the workflow's order. A withheld or unstarted node gets an unsaved one."""
    stored = list(run.nodes.all())
    withheld = withheld_nodes(run, stored)
    rows = {row.name: redacted(row) if row.name in withheld else row for row in stored}
    status = Status.QUEUED if run.status in UNFINISHED else Status.SKIPPED
    return [rows.get(node["name"]) or NodeRun(name=node["name"], status=status) for node in run.definition["nodes"]]


def visible_items(row: NodeRun, output: str | None = None, offset: int = 0) -> Iterator[Item]:
    """The items to show, for a row of `node_runs`."""
    return read_items(row, output, offset) if row.pk else iter(())


def is_withheld(run: Run, node: str | None = None) -> bool:
    """Whether that node is withheld or, without one, any node."""
    return any(row.is_withheld for row in node_runs(run) if node in (None, row.name))


def describe_node(row: NodeRun) -> dict[str, Any]:
    fields = ("status", "warnings", "log", "summary", "outputs", "tries", "seconds")
    return {name: getattr(row, name) for name in fields} | {"error": row.error or None, "withheld": row.is_withheld}
