"""Upgrading a keyword index that an older analyser wrote, while searches keep working.

Posts are indexed again in place, one batch in each transaction. The transaction also stores the progress, so any
process can continue where a killed one stopped. Meanwhile, queries are analysed in both the old way and the new.
New text is indexed in the new way only.
"""

import atexit
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread
from typing import Any

from django.db import Error, connections
from django.db.models.functions import Length

from postsfilter.db.batches import BATCH_SIZE, batched_by_length
from postsfilter.db.connection import forum_connection, write_transaction
from postsfilter.models import Post, TextIndex
from postsfilter.text import analyser, index

logger = logging.getLogger(__name__)

# SQLite has no queue for its lock: a waiting writer retries after up to 0.1 s.
_SECONDS_FOR_OTHER_WRITERS = 0.11
_SECONDS_BETWEEN_PAUSES = 0.4
_SECONDS_AFTER_FAILURE = 5
# Long enough for a small forum's upgrade to finish before its first command starts.
_SECONDS_TO_WAIT_FOR_THREAD = 3
_is_postponed = ContextVar("is_postponed", default=False)


def is_due() -> bool:
    return index.oldest_version() < analyser.VERSION


def upgrade_batch() -> bool:
    """Index the next batch of posts again. Return False once the upgrade is complete."""
    # The lock is exclusive so that no post is edited between being read and being indexed.
    with write_transaction(exclusive=True):
        state = TextIndex.objects.filter(version__lt=analyser.VERSION).first()
        if state is None:
            return False
        posts = Post.objects.order_by("id")
        if state.upgraded_through is not None:
            posts = posts.filter(pk__gt=state.upgraded_through)
        lengths = posts.values_list("id", Length("raw") + Length("cooked"))[:BATCH_SIZE]
        post_ids = [post_id for post_id, _ in next(batched_by_length(lengths, lambda row: row[1]), [])]
        if post_ids:
            index.refresh(post_ids, keep_vectors=True)
            state.upgraded_through = post_ids[-1]
        else:
            state.version, state.upgraded_through = analyser.VERSION, None
        state.save()
        return bool(post_ids)


def finish(stop_event: Event | None = None) -> None:
    paused_at = time.monotonic()
    while not (stop_event and stop_event.is_set()) and upgrade_batch():
        if time.monotonic() - paused_at > _SECONDS_BETWEEN_PAUSES:
            time.sleep(_SECONDS_FOR_OTHER_WRITERS)
            paused_at = time.monotonic()


def after_migrate(using: str, verbosity: int = 1, stdout: Any = None, **_: Any) -> None:
    """A host project may run no other command of ours, so `migrate` completes the upgrade."""
    connection = forum_connection()
    if _is_postponed.get() or using != connection.alias:
        return
    if TextIndex._meta.db_table in connection.introspection.table_names() and is_due():
        if verbosity:
            print("Upgrading the keyword index. Searches work meanwhile.", file=stdout, flush=True)
        finish()


@contextmanager
def postponed() -> Iterator[None]:
    """Inside the block, `migrate` leaves the upgrade to `start_in_background`."""
    token = _is_postponed.set(True)
    try:
        yield
    finally:
        _is_postponed.reset(token)


def start_in_background() -> None:
    """Run the upgrade in a thread, until it is complete or this process exits."""
    if not is_due():
        return
    stop_event = Event()
    thread = Thread(target=_finish_with_retries, args=[stop_event], name="index upgrade", daemon=True)

    @atexit.register
    def stop() -> None:
        stop_event.set()
        thread.join(_SECONDS_TO_WAIT_FOR_THREAD)

    thread.start()
    thread.join(_SECONDS_TO_WAIT_FOR_THREAD)


def _finish_with_retries(stop_event: Event) -> None:
    while not stop_event.is_set():
        try:
            finish(stop_event)
            return
        except Error as error:
            logger.warning("The keyword index's upgrade failed, and is tried again: %s", error)
        finally:
            connections.close_all()
        stop_event.wait(_SECONDS_AFTER_FAILURE)
