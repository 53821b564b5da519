"""The node that brings the mirror up to date."""

from collections.abc import Iterator

from postsfilter import conf
from postsfilter.sources import SourceError, import_forum
from postsfilter_workflows.nodes import Context, Json, NodeType, Operation, Review, TemporaryError

_NO_SOURCE = "POSTSFILTER_SOURCE is not set, so the forum is read as it was last imported."


class Refresh(Operation):
    review_reads_forum = True
    runs_for_each = "input"

    def review(self, review: Review) -> None:
        if not conf.setting("POSTSFILTER_SOURCE"):
            review.note(None, _NO_SOURCE)

    def run(self, context: Context) -> Iterator[Json]:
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


NODE_TYPES = [
    NodeType("action:refresh_forum", "Refresh forum", "Imports POSTSFILTER_SOURCE, where that is set.", Refresh)
]
