"""Starting each task that is due in a thread of its own, and storing how it went."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from threading import Event, Thread

from django.db import InterfaceError, OperationalError, connections
from django.utils import timezone

from postsfilter.changes import consumers
from postsfilter.db.connection import close_if_broken
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.extensions.registry import registry
from postsfilter.extensions.tasks import PeriodicTask
from postsfilter.language.problems import quote
from postsfilter.models import TaskState
from postsfilter.tasks.locks import try_lock
from postsfilter.tasks.loops import SECONDS_AFTER_FAILURE, SECONDS_TO_STOP, Loop, repeating
from postsfilter.tasks.monitoring import find_delays

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_POLLS = 0.5
_SECONDS_BETWEEN_WARNINGS = 600
_MAX_RETRY_SECONDS = 600
_MAX_ERROR_CHARACTERS = 1_000


class _Runner:
    def __init__(self) -> None:
        self.stopping = Event()
        self.threads: dict[str, Thread] = {}
        self.failed: set[str] = set()
        self.warned_at = timezone.now()

    def start_due_tasks(self) -> None:
        """Start what is due and not running here. This only reads, so no task or import can block it."""
        waiting = set(TaskState.objects.filter(due_at__gt=timezone.now()).values_list("name", flat=True))
        for task in self._tasks():
            is_running = task.name in self.threads and self.threads[task.name].is_alive()
            if not is_running and task.name not in waiting and task.has_work():
                self.threads[task.name] = Thread(target=self._run, args=[task], name=task.name, daemon=True)
                self.threads[task.name].start()

    def poll_tasks(self) -> None:
        self.start_due_tasks()
        if timezone.now() - self.warned_at > timedelta(seconds=_SECONDS_BETWEEN_WARNINGS):
            self.warned_at = timezone.now()
            for delay in find_delays():
                logger.warning("%s", delay)

    def join(self, seconds: float | None = None) -> None:
        for thread in list(self.threads.values()):
            thread.join(seconds)

    def _tasks(self) -> Iterator[PeriodicTask]:
        yield from list(registry.periodic_tasks.values())
        for consumer in list(registry.consumers.values()):
            deliver = partial(consumers.deliver, consumer, self.stopping.is_set)
            yield PeriodicTask(consumer.name, deliver, lambda: 0, partial(consumers.has_work, consumer))

    def _run(self, task: PeriodicTask) -> None:
        try:
            with try_lock(task.name) as is_locked:
                if is_locked and not _run_if_due(task):
                    self.failed.add(task.name)
        except Exception as error:
            self.failed.add(task.name)
            logger.error("The task %s could not be locked, or its outcome stored: %r", task.name, error)
            # No time for the next try is stored, so this thread's life is the pause.
            self.stopping.wait(SECONDS_AFTER_FAILURE)
        finally:
            connections.close_all()


@contextmanager
def running_tasks() -> Iterator[None]:
    """Run the tasks and consumers until the block is left. One that is cut short runs again in the next process."""
    runner = _Runner()
    try:
        with repeating([Loop(runner.poll_tasks, _SECONDS_BETWEEN_POLLS)]):
            yield
    finally:
        runner.stopping.set()
        runner.join(SECONDS_TO_STOP)


def run_due_tasks() -> list[str]:
    """Run once what is due and is not running elsewhere. Wait for it, and return the names of those that failed."""
    runner = _Runner()
    runner.start_due_tasks()
    runner.join()
    return sorted(runner.failed)


def skip_event(name: str) -> str:
    """Move a consumer past what it is stuck on, and let it go on at once. Return a description of what it skips."""
    if name not in registry.consumers:
        raise InvalidInput(
            f"No consumer is called {quote(name)}. There are: {', '.join(registry.consumers) or 'none'}."
        )
    with try_lock(name) as is_locked:
        if not is_locked:
            raise InvalidInput(f"{name} is running now. Try again, or stop the process that runs it.")
        state = TaskState.objects.filter(name=name, failures__gt=0)
        if not state.exists():
            raise InvalidInput(f"{name} is not failing, so nothing was skipped.")
        skipped = consumers.skip(registry.consumers[name])
        state.delete()
    return skipped


def _run_if_due(task: PeriodicTask) -> bool:
    """Run a task whose lock is held, unless another process has just done so. Return False if it fails."""
    state = TaskState.objects.filter(name=task.name).first() or TaskState(name=task.name, due_at=timezone.now())
    if state.due_at > timezone.now():
        return True
    position = consumers.get_position(task.name)
    try:
        task.run()
        state.failures, state.error, pause = 0, "", task.interval()
    except (Exception, SystemExit) as error:
        close_if_broken()
        # A consumer that got further is not stuck, and ever longer pauses would keep it from catching up.
        state.failures = state.failures + 1 if consumers.get_position(task.name) == position else 1
        state.error = _describe(error)
        pause = min(SECONDS_AFTER_FAILURE * 2 ** (state.failures - 1), _MAX_RETRY_SECONDS)
        # An outage of the database or the forum is no fault of the task's, so it gets no traceback.
        is_expected = isinstance(error, OperationalError | InterfaceError | PostsFilterError)
        has_traceback = isinstance(error, consumers.DeliveryError) or not is_expected
        message = "The task %s failed, and is tried again in %g seconds. %s"
        logger.error(message, task.name, pause, state.error, exc_info=has_traceback)
    state.due_at = timezone.now() + timedelta(seconds=pause)
    state.save()
    return not state.failures


def _describe(error: BaseException) -> str:
    return (str(error) if isinstance(error, PostsFilterError) else repr(error))[:_MAX_ERROR_CHARACTERS]
