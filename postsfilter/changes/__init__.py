"""The change log: an event for every change to the forum, stored in the transaction that makes the change."""

from postsfilter.changes import event_types, pruning
from postsfilter.changes.event_types import BUILT_IN_TYPES as BUILT_IN_TYPES
from postsfilter.changes.event_types import row_events as row_events
from postsfilter.changes.log import caused_by as caused_by
from postsfilter.changes.log import current_chain as current_chain
from postsfilter.changes.log import muted as muted
from postsfilter.changes.log import record as record
from postsfilter.changes.log import recording as recording
from postsfilter.changes.positions import assign_positions as assign_positions
from postsfilter.extensions.registry import Registry


def register(registry: Registry) -> None:
    event_types.register(registry)
    registry.add_periodic_task("prune_change_log", pruning.prune, seconds=3_600)
