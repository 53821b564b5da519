"""The node that brings the mirror up to date."""

from collections.abc import Iterator

from postsfilter import conf
from postsfilter.discourse import DiscourseError, SyncStatus, get_status, is_connected, sync_discourse
from postsfilter.sources import SourceError, import_forum
from postsfilter_workflows.nodes import Context, Json, NodeType, Operation, Review, TemporaryError
from postsfilter_workflows.runtime import mirror

_NO_SOURCE = "POSTSFILTER_SOURCE is not set, so the forum is read as it was last imported."


class Refresh(Operation):
    review_reads_forum = True
    runs_for_each = "input"

    def review(self, review: Review) -> None:
        if not (is_connected() or conf.setting("POSTSFILTER_SOURCE")):
            review.note(None, _NO_SOURCE)

    def run(self, context: Context) -> Iterator[Json]:
        # An import would take the mirror over, and end the sync.
        if status := get_status():
            yield {"refreshed": _sync(context, status)}
            return
        source = conf.setting("POSTSFILTER_SOURCE")
        if not source or context.dry_run:
            context.log("Dry run: nothing is imported." if source else _NO_SOURCE)
        else:
            try:
                context.log(str(import_forum(source)))
            except SourceError as error:
                raise TemporaryError(str(error)) from None
        # The import's counts include private posts, so they go to the log and not into the item.
        yield {"refreshed": bool(source) and not context.dry_run}


def _sync(context: Context, status: SyncStatus) -> bool:
    """Make a quick pass, unless one has begun since the run's time. Return whether the mirror is that current."""
    if not status.is_complete:
        context.warn(mirror.INCOMPLETE)
        return False
    if context.dry_run:
        context.log("Dry run: nothing is synced.")
        return False
    if status.current_at and status.current_at >= context.now and not status.is_stale:
        context.log("The sync has already brought the mirror up to date.")
        return True
    try:
        context.log(str(sync_discourse()))
    except DiscourseError as error:
        # The run goes on, as it waits before publishing if the mirror is too old. Later nodes can publish a warning.
        context.log(str(error))
        context.warn("The sync with the forum failed, so the latest posts may be missing here.")
        return False
    return True


NODE_TYPES = [
    NodeType(
        "action:refresh_forum",
        "Refresh forum",
        "Syncs with a connected forum, or else imports POSTSFILTER_SOURCE.",
        Refresh,
    )
]
