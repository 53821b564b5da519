"""Doing a thing once, though a node that was interrupted or that failed is run again."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from django.db import IntegrityError, transaction

from postsfilter.db import forum_connection, write_transaction
from postsfilter_workflows.models import Effect
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import encode

Result = dict[str, Any]

# Tells the post-created trigger to look away.
is_workflow_writing = ContextVar("is_workflow_writing", default=False)


def write_once(context: Context, write: Callable[[], Result]) -> Result:
    """Exactly once: the write and the note of it are one transaction. A dry run undoes it."""
    if (done := recorded(context)) is not None:
        return done
    token = is_workflow_writing.set(True)
    try:
        with write_transaction():
            context.check_reads()
            effect = Effect.objects.create(run=context.run, key=context.effect_key)
            result = write()
            effect.result = encode(result).decode()
            effect.save()
            check_not_cancelled(context)
            transaction.set_rollback(context.dry_run, forum_connection().alias)
    except IntegrityError:
        # A worker that was taken for dead has done it meanwhile.
        if (done := recorded(context)) is None:
            raise
        return done
    finally:
        is_workflow_writing.reset(token)
    return result


def send_once(context: Context, send: Callable[[], Result]) -> Result:
    """At least once: a crash between the sending and the note of it repeats the sending."""
    if (done := recorded(context)) is not None:
        return done
    check_before_sending(context)
    result = send()
    Effect.objects.update_or_create(
        key=context.effect_key, defaults={"run": context.run, "result": encode(result).decode()}
    )
    return result


def recorded(context: Context) -> Result | None:
    stored = Effect.objects.filter(key=context.effect_key).values_list("result", flat=True).first()
    return json.loads(stored) if stored else None


def check_before_sending(context: Context) -> None:
    """Call this last before anything leaves the site, also after a wait."""
    check_not_cancelled(context)
    context.check_reads()


def check_not_cancelled(context: Context) -> None:
    if not context.run.is_wanted():
        context.abandon()
    context.check_time()
