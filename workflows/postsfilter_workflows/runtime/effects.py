"""Making a write or send happen once, although a node runs again after a crash or a retry.

Each is recorded as an `Effect` row under the unique `context.effect_key`. A later try returns the row's result instead.
"""

import json
from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction

from postsfilter.changes import recording
from postsfilter.db import forum_connection, write_transaction
from postsfilter_workflows.models import Effect
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import encode

Result = dict[str, Any]


def write_once(context: Context, write: Callable[[], Result], uses_reads: bool = True) -> Result:
    """Write exactly once: the write and its `Effect` commit in one transaction. A dry run rolls both back.

    `uses_reads` is false for a write that holds nothing of the posts that the run has read.
    """
    if (result := load_recorded_result(context)) is not None:
        return result
    try:
        with write_transaction(), recording(origin="workflow"):
            _check_mirror(context)
            if uses_reads:
                context.check_reads()
            effect = Effect.objects.create(run=context.run, key=context.effect_key)
            result = write()
            effect.result = encode(result).decode()
            effect.save()
            _check_not_cancelled(context)
            transaction.set_rollback(context.dry_run, forum_connection().alias)
    except IntegrityError:
        # The key may be taken because a worker that was presumed dead has made the write in the meantime.
        if (result := load_recorded_result(context)) is None:
            raise
    return result


def send_once(context: Context, send: Callable[[], Result], uses_reads: bool = True) -> Result:
    """Send at least once. No transaction covers a send, so a crash before its `Effect` is saved repeats it."""
    if (result := load_recorded_result(context)) is not None:
        return result
    check_before_publishing(context, uses_reads)
    result = send()
    fields = {"run": context.run, "result": encode(result).decode()}
    Effect.objects.update_or_create(key=context.effect_key, defaults=fields)
    return result


def load_recorded_result(context: Context) -> Result | None:
    stored = Effect.objects.filter(key=context.effect_key).values_list("result", flat=True).first()
    return json.loads(stored) if stored else None


def check_before_sending(context: Context) -> None:
    """Call this immediately before anything leaves the site, and again after any wait."""
    _check_not_cancelled(context)
    context.check_reads()


def check_before_publishing(context: Context, uses_reads: bool = True) -> None:
    """Like `check_before_sending`, for what people will read."""
    _check_not_cancelled(context)
    _check_mirror(context)
    if uses_reads:
        context.check_reads()


def _check_mirror(context: Context) -> None:
    if not context.dry_run and mirror.reason_to_wait():
        raise mirror.MirrorNotCurrent


def _check_not_cancelled(context: Context) -> None:
    if not context.run.is_still_running():
        context.stop_signal.set()
    context.check_time()
