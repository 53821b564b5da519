"""Finding tasks and consumers that are stuck, for the health check, the system checks and the log."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.core import checks
from django.db import DatabaseError
from django.utils import timezone

from postsfilter.changes import consumers, pruning
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.registry import registry
from postsfilter.models import Event, TaskState

_FAILURES_WHEN_STUCK = 3
_MAX_DELAY = timedelta(hours=1)


def find_problems() -> list[str]:
    names = [*registry.periodic_tasks, *registry.consumers]
    failing = TaskState.objects.filter(name__in=names, failures__gte=_FAILURES_WHEN_STUCK).order_by("name")
    failures = [f"The task {state.name} has failed {state.failures} times in a row. {state.error}" for state in failing]
    return [*failures, *find_delays()]


def find_delays() -> Iterator[str]:
    """Describe the work that has waited too long, as when a task hangs or no process runs the tasks."""
    long_ago = timezone.now() - _MAX_DELAY
    for state in TaskState.objects.filter(name__in=registry.periodic_tasks, due_at__lt=long_ago).order_by("name"):
        if registry.periodic_tasks[state.name].has_work():
            yield f"The task {state.name} is more than an hour overdue."
    for name in registry.consumers:
        position = consumers.get_position(name)
        if position is None:
            yield f"The consumer {name} has never run. It gets only the events that follow its first run."
        elif consumers.events_after(position).filter(created_at__lt=long_ago).exists():
            yield f"The consumer {name} is more than an hour behind the change log."
    oldest = Event.objects.order_by("id").values_list("created_at", flat=True).first()
    if oldest and oldest < pruning.keep_since() - timedelta(days=1):
        yield "The change log is not being pruned."


def check_tasks(databases: Sequence[str] | None = None, **_: Any) -> list[checks.CheckMessage]:
    if forum_connection().alias not in (databases or ()):
        return []
    try:
        problems = find_problems()
    except DatabaseError:
        # `migrate` runs this check before it makes the tables.
        return []
    hint = "Keep one of the commands serve, worker and run_tasks running, and read its log."
    return [checks.Warning(problem, hint, id="postsfilter.W020") for problem in problems]


def check_consumers(**_: Any) -> list[checks.CheckMessage]:
    """Types are not checked when a consumer is added, because the plugin that adds them may load later."""
    hint = "Correct the name, or install the plugin that records such events."
    return [
        checks.Warning(f"The consumer {name} asks for the unknown event type {type_!r}.", hint, id="postsfilter.W021")
        for name, consumer in registry.consumers.items()
        for type_ in sorted((consumer.types or frozenset()) - registry.event_types.keys())
    ]
