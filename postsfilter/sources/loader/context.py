"""What the steps of one import share."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Mirrored
from postsfilter.sources.staging import Staging


class ConcurrentChange(Exception):
    """Another writer added or moved a row after a partial import took its locks, so the import must start again."""


@dataclass
class LoadContext:
    staging: Staging
    is_first_import: bool = False
    dry_run: bool = False
    quiet: bool = False
    # The members that records may refer to.
    member_ids: set[int] = field(default_factory=set)
    # The id in the database of each tag that records may refer to. They differ where tags were merged.
    tag_ids: dict[int, int] = field(default_factory=dict)
    retitled_topic_ids: set[int] = field(default_factory=set)
    topic_ids_to_recount: set[int] = field(default_factory=set)
    # The rows that a partial import has locked or inserted. A full import excludes every other writer instead.
    locked_ids: defaultdict[type[Mirrored], set[int]] = field(default_factory=lambda: defaultdict(set))

    @property
    def summary(self) -> Summary:
        return self.staging.summary

    @property
    def is_partial(self) -> bool:
        return self.staging.is_partial

    @property
    def announces_changes(self) -> bool:
        return not (self.is_first_import or self.dry_run or self.quiet)

    def find_stored(self, model: type[Mirrored], ids: Iterable[int | None]) -> set[int]:
        """Return those of the source's ids that the database resolves. A full import must resolve its own."""
        if not self.is_partial:
            return set()
        stored: set[int] = set()
        for batch in batched({pk for pk in ids if pk is not None and pk < FIRST_LOCAL_ID}):
            stored.update(model._base_manager.filter(in_ids("id", batch)).values_list("pk", flat=True))
        return stored
