"""The change log: an event for every change to the forum, stored in the transaction that makes the change."""

from postsfilter.changes.event_types import register, row_events
from postsfilter.changes.log import is_muted, muted, record, recording
from postsfilter.changes.positions import assign_positions
