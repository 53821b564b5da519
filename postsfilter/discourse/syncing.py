"""The ways into the sync. Each imports it only when called, because most commands never need it."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from postsfilter import conf
from postsfilter.discourse.client import Client
from postsfilter.discourse.status import is_connected
from postsfilter.discourse.sync import HINTS_TASK, SECONDS_BETWEEN_SLICES, SYNC_TASK, pending
from postsfilter.extensions.registry import Registry
from postsfilter.extensions.summary import Summary
from postsfilter.models import SyncState


def register(registry: Registry) -> None:
    registry.add_periodic_task(SYNC_TASK, _sync_in_background, seconds=_seconds_until_next_slice, when=is_connected)
    registry.add_periodic_task(HINTS_TASK, _read_hints, seconds=SECONDS_BETWEEN_SLICES, when=_has_hints)


def sync_discourse(**options: Any) -> Summary:
    from postsfilter.discourse.sync import passes

    return passes.sync_discourse(**options)


def holding_topic(topic_id: int, seconds: float) -> AbstractContextManager[None]:
    from postsfilter.discourse.sync import write_back

    return write_back.holding_topic(topic_id, seconds)


def refresh_topic(client: Client, topic_id: int, post_ids: Collection[int] = (), *, origin: str) -> None:
    from postsfilter.discourse.sync import write_back

    write_back.refresh_topic(client, topic_id, post_ids, origin=origin)


def _sync_in_background() -> None:
    from postsfilter.discourse.sync import passes

    passes.sync_in_background()


def _read_hints() -> None:
    from postsfilter.discourse.sync import passes

    passes.read_hints()


def _seconds_until_next_slice() -> float:
    is_behind = SyncState.objects.filter(loaded_at=None).exists() or pending.due().exists()
    return SECONDS_BETWEEN_SLICES if is_behind else conf.get_number("POSTSFILTER_SYNC_SECONDS")


def _has_hints() -> bool:
    return pending.due(urgent_only=True).exists() and is_connected()
