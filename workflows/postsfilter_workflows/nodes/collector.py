"""Collecting a list node's results in batches, until it reaches its max_results or its memory cap."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from postsfilter.models import Post
from postsfilter.query import MatchingTopics, PostsFilter
from postsfilter.results import serialize_posts
from postsfilter_workflows.nodes import Context, Json
from postsfilter_workflows.nodes.reading import record_post_sources, stale_mirror_end
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.items import encode
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts

_BATCH_SIZE = 100
# An item's size without its post, including the fields that mark a truncated list.
_ITEM_OVERHEAD_BYTES = 130


class ItemFormat(NamedTuple):
    """`options` go to `serialize_posts`, and `make` turns a serialized post and its row into an item's json."""

    make: Callable[[Json, Post], Json]
    options: dict[str, Any]


def item_size(result: Json) -> int:
    return len(encode(result)) + _ITEM_OVERHEAD_BYTES


class ResultCollector:
    def __init__(self, context: Context, cap_bytes: int) -> None:
        self.context = context
        self.cap_bytes = cap_bytes
        self.results: dict[int, Json] = {}
        self.size = 0
        self.truncation_reason: str | None = None
        self._lists_topics = False

    def add(self, posts_filter: PostsFilter, item_format: ItemFormat, limit: int, one_per_topic: bool = False) -> None:
        self._lists_topics = one_per_topic
        count, reason = 0, None
        topic_ids: set[int] = set()
        for page in (
            self._pages(posts_filter, min(_BATCH_SIZE, limit + 1)) if self.truncation_reason != "memory_cap" else ()
        ):
            self.context.check_time()
            rows = {post.pk: post for post in page}
            added = []
            for post in serialize_posts(page, posts_filter.guardian, **item_format.options):
                result = item_format.make(post, rows[post["id"]])
                size = self.size if post["id"] in self.results else self.size + item_size(result)
                if count == limit or size > self.cap_bytes:
                    reason = "max_results" if count == limit else "memory_cap"
                    break
                count += 1
                self.size = size
                self.results[post["id"]] = result
                added.append(rows[post["id"]])
            record_post_sources(self.context, added, posts_filter.guardian)
            topic_ids |= {post.topic_id for post in added}
            if reason:
                self.truncation_reason = reason
                break
        self.context.record_sources(sources_of_other_posts(posts_filter, topic_ids))

    def _pages(self, posts_filter: PostsFilter, size: int) -> Iterator[list[Post]]:
        if self._lists_topics:
            return ([match.post for match in page] for page in MatchingTopics(posts_filter).pages(size))
        return posts_filter.pages(size)

    def summary(self, posts_filter: PostsFilter, is_only_list: bool) -> Json:
        matched = None if self.truncation_reason else len(self.results)
        if self.truncation_reason and is_only_list and not self._would_count_more_private(posts_filter):
            matched = MatchingTopics(posts_filter).count() if self._lists_topics else posts_filter.count()
        return {
            "returned": len(self.results),
            "bytes": self.size,
            "matched": matched,
            "data_ends": stale_mirror_end(self.context, posts_filter.guardian),
            "incomplete": self.context.is_mirror_incomplete,
        }

    def _would_count_more_private(self, posts_filter: PostsFilter) -> bool:
        """The total may be published, so it must not count posts that are more private than those returned."""
        known = self.context.earlier_sources | self.context.own_sources
        # The second test reads every match. The first avoids that if the actor can see nothing more private.
        return bool(
            audience.get_restrictions(audience.readable_sources(posts_filter.guardian) - known)
            and audience.get_restrictions(audience.sources_of_posts(posts_filter.search()) - known)
        )

    def items(self) -> Iterator[Json]:
        truncation: Json = {}
        if self.truncation_reason:
            count = len(self.results)
            limit = f"memory_cap, {self.cap_bytes:,} bytes" if self.truncation_reason == "memory_cap" else "max_results"
            self.context.warn(f"The list was truncated at its {limit}: it has {count:,}, and more match.")
            truncation = {
                "truncated": True,
                "truncation_reason": self.truncation_reason,
                "memory_cap_bytes": self.cap_bytes,
                "posts_returned": count,
            }
        # Free each result as it is yielded, because the engine keeps an encoded copy.
        for post_id in list(self.results):
            yield self.results.pop(post_id) | truncation
