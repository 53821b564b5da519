"""Starting, cancelling, retrying and reporting runs. A worker picks up each that is queued."""

import logging
import uuid
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from postsfilter.categories import CategoryTree
from postsfilter.errors import Conflict, NotFound
from postsfilter.exclusions import excluded_ids
from postsfilter.serializer import format_time
from postsfilter_workflows.checking import check
from postsfilter_workflows.definition import Definition, read_definition
from postsfilter_workflows.models import UNFINISHED, NodeRun, Run, Status, Workflow

WITHHELD = "This run used a category that has since been excluded, so what it gave is not shown."

logger = logging.getLogger(__name__)


def start(definition: Definition, cause: str = Run.Cause.MANUAL, now: datetime | None = None, **fields: Any) -> Run:
    """By hand: from the manual trigger or, without one, the first."""
    check(definition, against_forum=False).refuse_errors()
    triggers = [node for node in definition.nodes if node.type.startswith("trigger:")]
    trigger = min(triggers, key=lambda node: node.type != "trigger:manual")
    fields |= {"definition": definition.as_json(), "cause": cause, "now": now or timezone.now()}
    return Run.objects.create(uid=uuid.uuid4(), trigger_node=trigger.name, **fields)


def runnable(workflow: Workflow, draft: bool = False) -> tuple[Definition, dict[str, Any]]:
    """The published version where there is one, and the fields that tie a run to it."""
    version = None if draft else workflow.published
    definition = read_definition(version.definition if version else workflow.draft)
    return definition, {"workflow": workflow, "version": version and version.number}


def start_triggered(workflow: Workflow, node: str, cause: str, now: datetime, **fields: Any) -> Run:
    definition, ties = runnable(workflow)
    fields |= {"definition": definition.as_json(), "cause": cause, "now": now, **ties}
    return Run.objects.create(uid=uuid.uuid4(), trigger_node=node, **fields)


def finish(run_id: int, attempt: int, status: str, error: str = "") -> bool:
    """Returns whether the run was still unfinished."""
    with transaction.atomic():
        run = Run.objects.select_for_update().filter(pk=run_id, attempt=attempt, status__in=UNFINISHED).first()
        if run is None:
            return False
        run.status, run.error, run.finished_at = status, error, timezone.now()
        run.notice_due = status == Status.ERROR and run.cause in (Run.Cause.SCHEDULE, Run.Cause.POST)
        run.save()
        run.nodes.filter(status=Status.RUNNING).update(status=Status.CANCELLED, finished_at=run.finished_at)
    # A command says so itself.
    level = logging.WARNING if status == Status.ERROR and run.cause != Run.Cause.COMMAND else logging.INFO
    logger.log(level, "Run %d of %r ended as %s.%s", run.pk, run.definition["name"], status, error and f" {error!r}")
    return True


def cancel(run: Run) -> None:
    if not finish(run.pk, run.attempt, Status.CANCELLED):
        raise Conflict("This run has ended already.")


def retry(run_id: int) -> Run:
    """Go on from where it stopped. Nodes that succeeded keep their items, and what was written is not repeated."""
    with transaction.atomic():
        run = Run.objects.select_for_update().filter(pk=run_id).first()
        if run is None:
            raise NotFound("Run not found.")
        if run.status not in (Status.ERROR, Status.CANCELLED, Status.SKIPPED):
            raise Conflict("Only a run that failed, was cancelled or was skipped can be retried.")
        run.nodes.filter(Q(outputs={}) & ~Q(status=Status.SUCCESS)).delete()
        run.status, run.error, run.finished_at, run.attempt = Status.QUEUED, "", None, run.attempt + 1
        run.save()
    return run


def is_withheld(run: Run) -> bool:
    """POSTSFILTER_EXCLUDED_CATEGORIES holds for admins too, and so for the copies that a run has kept."""
    tree = CategoryTree.load()
    excluded = [["category", each] for each in tree.with_descendants(excluded_ids(tree))]
    used = run.nodes.values_list("sources", flat=True)
    return bool(excluded) and any(source in excluded for sources in used for source in sources)


def describe(run: Run) -> dict[str, Any]:
    fields = ("id", "workflow_id", "version", "cause", "status", "dry_run")
    times = {
        name: (moment := getattr(run, name)) and format_time(moment) for name in ("now", "created_at", "finished_at")
    }
    return (
        {name: getattr(run, name) for name in fields}
        | times
        | {"name": run.definition["name"], "error": run.error or None}
    )


def node_runs(run: Run) -> list[NodeRun]:
    """In the order of the workflow's nodes. One that has not begun is a row that is not stored."""
    stored = {row.name: row for row in run.nodes.all()}
    waiting = Status.QUEUED if run.status in UNFINISHED else Status.SKIPPED
    return [stored.get(node["name"]) or NodeRun(name=node["name"], status=waiting) for node in run.definition["nodes"]]


def describe_node(row: NodeRun) -> dict[str, Any]:
    fields = ("status", "warnings", "log", "summary", "outputs", "tries", "seconds")
    return {name: getattr(row, name) for name in fields} | {"error": row.error or None}
