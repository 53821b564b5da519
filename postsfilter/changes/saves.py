"""Logging what `save()` changes in an existing post, topic, member, tag or category."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from postsfilter.changes.event_types import COLUMNS, row_events
from postsfilter.changes.log import record, recording
from postsfilter.db.connection import write_transaction
from postsfilter.models import Mirrored, Post, Topic


@contextmanager
def log_save(row: Mirrored, update_fields: Collection[str] | None, **_: Any) -> Iterator[None]:
    """Receives `row_saving`. It compares stored values, because the instance may be stale or hold expressions."""
    model = row._meta.concrete_model or type(row)
    columns = [
        name
        for name in COLUMNS.get(model, ())
        if update_fields is None or name in update_fields or name.removesuffix("_id") in update_fields
    ]
    if not columns:
        yield
        return
    stored = model._base_manager.filter(pk=row.pk)
    with write_transaction(), recording():
        if isinstance(row, Post):
            columns.append("topic_id")
            topics = Topic.objects.filter(pk__in=[row.topic_id, *stored.values_list("topic_id", flat=True)])
            list(topics.select_for_update(no_key=True).order_by("id").values_list("id"))
        before = stored.select_for_update(no_key=True).values("id", *set(columns)).first()
        yield
        if before:
            record(row_events(model, before, stored.values(*before).get()))
