"""Runs that hold no worker: those that sleep or await an approval, and those that are held in the queue."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.models import Approval, NodeRun, Run, Status
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.runtime.mirror import reason_to_wait


def publishes(run: Run) -> bool:
    # A definition that has become invalid fails when it runs.
    with suppress(InvalidWorkflow):
        nodes = () if run.dry_run else read_definition(run.definition).nodes
        return any(get_node_type(node).get_operation(node)[0].publishes for node in nodes)
    return False


def explain_wait(run: Run) -> str | None:
    """Say why the run is not going on, if it waits for something other than a free worker."""
    if run.status == Status.WAITING:
        return " ".join(_explain_node(row, run) for row in run.nodes.filter(status=Status.WAITING).order_by("id"))
    if run.status == Status.QUEUED and run.cause not in Run.BY_HAND and run.workflow and run.workflow.paused:
        return "It is held, because its workflow is paused."
    return explain_mirror_wait(run)


def explain_mirror_wait(run: Run) -> str | None:
    if run.status == Status.QUEUED and (reason := reason_to_wait()) and publishes(run):
        return f"It waits before it publishes anything, because {reason}. It goes on once the mirror is current."
    return None


def _explain_node(row: NodeRun, run: Run) -> str:
    until = f"{timezone.localtime(row.wake_at, ZoneInfo(run.definition['timezone'])):%Y-%m-%d %H:%M %Z}"
    is_asking = Approval.objects.filter(node_run=row, is_approved=None).exists()
    return f"{row.name} waits {'for a decision, at most ' if is_asking else ''}until {until}."


def postpone(run: Run) -> None:
    """End this attempt, and queue the next. Nodes that have ended keep their results, and no write is repeated."""
    with transaction.atomic():
        current = Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Status.RUNNING)
        if current.update(status=Status.QUEUED, attempt=run.attempt + 1):
            # A node that has waited keeps its row, or it would wait again.
            run.nodes.filter(status=Status.RUNNING, wake_at=None).delete()
            run.nodes.filter(status=Status.RUNNING).update(executor_id="")


def wake_due(now: datetime | None = None, **run_filters: object) -> None:
    """Queue the waiting runs that have a node whose time has come."""
    due = NodeRun.objects.filter(status=Status.WAITING, wake_at__lte=now or timezone.now())
    for run_id in Run.objects.filter(status=Status.WAITING, pk__in=due.values("run"), **run_filters).values_list(
        "id", flat=True
    ):
        with transaction.atomic():
            if Run.objects.filter(pk=run_id, status=Status.WAITING).update(
                status=Status.QUEUED, attempt=F("attempt") + 1
            ):
                due.filter(run=run_id).update(status=Status.RUNNING, executor_id="")
