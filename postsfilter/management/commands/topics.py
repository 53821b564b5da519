from collections.abc import Iterator
from typing import Any

from postsfilter.management import terminal
from postsfilter.management.commands import posts
from postsfilter.query.matching_topics import MatchingTopics
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.topics import TOPIC_FIELDS, serialize_topics


class Command(posts.Command):
    help = "List the topics in which a query matches a post."
    noun = "topic"
    csv_fields = TOPIC_FIELDS

    def count(self, posts_filter: PostsFilter) -> int:
        return MatchingTopics(posts_filter).count()

    def page_length(self, posts_filter: PostsFilter, size: int) -> int:
        return len(MatchingTopics(posts_filter).page(size).topics)

    def id_pages(self, posts_filter: PostsFilter) -> Iterator[list[int]]:
        return ([match.post.topic_id for match in page] for page in MatchingTopics(posts_filter).pages())

    def serialize_all(self, posts_filter: PostsFilter, **options: Any) -> Iterator[dict[str, Any]]:
        for page in MatchingTopics(posts_filter).pages():
            yield from serialize_topics(page, posts_filter, **options)

    def format_table(self, results: list[dict[str, Any]]) -> str:
        return terminal.format_topic_table(results)
