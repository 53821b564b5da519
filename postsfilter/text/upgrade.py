"""Bringing an index that an older analyser wrote up to date, while it keeps answering.

Posts are indexed again in place, a batch to a transaction, which also stores how far the upgrade has come. Any process
can therefore go on from where another was killed. Meanwhile, queries are read in both versions' ways, and new text is
written in the new way.
"""

import atexit
import logging
import sys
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

# SQLite has no queue for its lock: a waiting writer looks again after up to 0.1 s.
_SECONDS_FOR_OTHER_WRITERS = 0.11
_SECONDS_BETWEEN_PAUSES = 0.4
_SECONDS_AFTER_FAILURE = 5
# Enough for a small forum, whose first command then finds the upgrade done.
_SECONDS_BEFORE_COMMAND = 3
_is_postponed = ContextVar("is_postponed", default=False)


def is_due() -> bool:
    return index.oldest_version() < analyser.VERSION


def upgrade_batch() -> bool:
    """Returns whether posts are left."""
    # Exclusive, so that no post is edited between being read and being indexed.
    with write_transaction(exclusive=True):
        state = TextIndex.objects.filter(version__lt=analyser.VERSION).first()
        if state is None:
            return False
        posts = Post.objects.order_by("id")
        if state.upgraded_through is not None:
            posts = posts.filter(pk__gt=state.upgraded_through)
        lengths = posts.values_list("id", Length("raw"))[:BATCH_SIZE]
        post_ids = [post_id for post_id, _ in next(batched_by_length(lengths, lambda row: row[1]), [])]
        if post_ids:
            index.refresh(post_ids)
            state.upgraded_through = post_ids[-1]
        else:
            state.version, state.upgraded_through = analyser.VERSION, None
        state.save()
        return bool(post_ids)


def finish(stopping: Event | None = None) -> None:
    rested_at = time.monotonic()
    while not (stopping and stopping.is_set()) and upgrade_batch():
        if time.monotonic() - rested_at > _SECONDS_BETWEEN_PAUSES:
            time.sleep(_SECONDS_FOR_OTHER_WRITERS)
            rested_at = time.monotonic()


def after_migrate(using: str, verbosity: int = 1, stdout: Any = None, **_: Any) -> None:
    """A host project may run no other command of ours, so `migrate` sees the upgrade through."""
    connection = forum_connection()
    if _is_postponed.get() or using != connection.alias:
        return
    if TextIndex._meta.db_table in connection.introspection.table_names() and is_due():
        if verbosity:
            print("Upgrading the keyword index. Searches work meanwhile.", file=stdout or sys.stdout, flush=True)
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
    """The upgrade goes on for as long as this process lives."""
    if not is_due():
        return
    stopping = Event()
    thread = Thread(target=_keep_trying, args=[stopping], name="index upgrade", daemon=True)

    @atexit.register
    def stop() -> None:
        stopping.set()
        thread.join(_SECONDS_BEFORE_COMMAND)

    thread.start()
    thread.join(_SECONDS_BEFORE_COMMAND)


def _keep_trying(stopping: Event) -> None:
    while not stopping.is_set():
        try:
            finish(stopping)
            return
        except Error as error:
            logger.warning("The keyword index's upgrade failed, and is tried again: %s", error)
        finally:
            connections.close_all()
        stopping.wait(_SECONDS_AFTER_FAILURE)
