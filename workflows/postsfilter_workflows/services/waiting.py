"""Keeping a run that publishes in the queue, where it holds no worker, until the mirror is current."""

from contextlib import suppress

from django.db import transaction

from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.errors import InvalidWorkflow
from postsfilter_workflows.models import Run, Status
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.runtime.mirror import reason_to_wait


def publishes(run: Run) -> bool:
    # A definition that has become invalid fails when it runs.
    with suppress(InvalidWorkflow):
        nodes = () if run.dry_run else read_definition(run.definition).nodes
        return any(get_node_type(node).get_operation(node)[0].publishes for node in nodes)
    return False


def explain_wait(run: Run) -> str | None:
    """Say why the run waits for the mirror, if it does."""
    if run.status == Status.QUEUED and (reason := reason_to_wait()) and publishes(run):
        return f"It waits before it publishes anything, because {reason}. It goes on once the mirror is current."
    return None


def postpone(run: Run) -> None:
    """End this attempt, and queue the next. Nodes that have ended keep their results, and no write is repeated."""
    with transaction.atomic():
        current = Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Status.RUNNING)
        if current.update(status=Status.QUEUED, attempt=run.attempt + 1):
            run.nodes.filter(status=Status.RUNNING).delete()
