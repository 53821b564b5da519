"""Reading a list in batches, up to its count or its cap on serialized bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from postsfilter.models import Post
from postsfilter.query import PostsFilter
from postsfilter.results import serialize_posts
from postsfilter_workflows.nodes.base import Json
from postsfilter_workflows.nodes.reading import record_post_sources, record_text_sources, stale_mirror_end
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.items import encode

_BATCH_SIZE = 100
# What an item takes besides its post, with the fields that say it was cut.
_ITEM_OVERHEAD_BYTES = 130


@dataclass(frozen=True)
class ItemFormat:
    """How a serialized post becomes an item's json."""

    make: Callable[[Json, Post], Json]
    options: dict[str, Any]


def size_of(result: Json) -> int:
    return len(encode(result)) + _ITEM_OVERHEAD_BYTES


class ResultCollector:
    def __init__(self, context: Context, cap: int) -> None:
        self.context, self.cap = context, cap
        self.results: dict[int, Json] = {}
        self.size = 0
        self.reason: str | None = None

    def add(self, found: PostsFilter, shape: ItemFormat, most: int) -> None:
        count, reason, topic_ids = 0, None, set()
        for page in found.pages(min(_BATCH_SIZE, most + 1)) if self.reason != "memory_cap" else ():
            self.context.check_time()
            by_id, given = {post.pk: post for post in page}, []
            for post in serialize_posts(page, found.guardian, **shape.options):
                result = shape.make(post, by_id[post["id"]])
                size = self.size + size_of(result) * (post["id"] not in self.results)
                if reason := "max_results" if count == most else "memory_cap" if size > self.cap else None:
                    break
                count, self.size, self.results[post["id"]] = count + 1, size, result
                given.append(by_id[post["id"]])
            record_post_sources(self.context, given, found.guardian)
            topic_ids |= {post.topic_id for post in given}
            if reason:
                self.reason = reason
                break
        record_text_sources(self.context, found, topic_ids)

    def summary(self, found: PostsFilter, is_only_list: bool) -> Json:
        matched = None if self.reason else len(self.results)
        if self.reason and is_only_list and not self._would_count_more_private(found):
            matched = found.count()
        ends = stale_mirror_end(self.context, found.guardian)
        return {"returned": len(self.results), "bytes": self.size, "matched": matched, "data_ends": ends}

    def _would_count_more_private(self, found: PostsFilter) -> bool:
        """A total must not count posts for a narrower audience than those that were given."""
        known = self.context.sources | self.context.own_sources
        # The second test reads every match, which the first spares an actor who sees nothing more private.
        return bool(
            audience.restrictions(audience.sources_within_reach(found.guardian) - known)
            and audience.restrictions(audience.sources_of_posts(found.search()) - known)
        )

    def items(self) -> Iterator[Json]:
        cut: Json = {}
        if self.reason:
            count = len(self.results)
            limit = f"memory_cap, {self.cap:,} bytes" if self.reason == "memory_cap" else "max_results"
            self.context.warn(f"The list was truncated at its {limit}: it has {count:,}, and more match.")
            cut = {
                "truncated": True,
                "truncation_reason": self.reason,
                "memory_cap_bytes": self.cap,
                "posts_returned": count,
            }
        # Each is let go as it is given, since the engine keeps an encoded copy.
        for post_id in list(self.results):
            yield self.results.pop(post_id) | cut
