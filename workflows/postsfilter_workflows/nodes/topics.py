"""The Topic node."""

from collections.abc import Iterator

from postsfilter import posting
from postsfilter.db import time_limit
from postsfilter.errors import NotFound
from postsfilter.language import Query, quote, term
from postsfilter.models import Post
from postsfilter.results import likely_duplicates
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.actions import WithActions
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.nodes.collector import ItemFormat
from postsfilter_workflows.nodes.post_list import ListOperation
from postsfilter_workflows.nodes.publishing import PublishOperation
from postsfilter_workflows.nodes.reading import ReadOperation, record_and_serialize_post, record_post_sources
from postsfilter_workflows.nodes.tags import AddTags, RemoveTags, ReplaceTags, review_tags
from postsfilter_workflows.runtime import audience

# A topic item's fields come from its serialized first post: these under a new name, and the next under their own.
_RENAMED = {"id": "topic_id", "title": "topic_title", "slug": "topic_slug", "url": "post_url"}
_COPIED = ("username", "created_at", "excerpt", "like_count", "category_id", "category_name", "tags", "close_reason")
_NEW_TOPIC_STATE = {"closed": False, "archived": False, "reply_count": 0}


def _topic_item(first_post: Json, row: Post | None = None) -> Json:
    """Describe a topic by its serialized first post. Without that post's `row`, the topic is taken to be new."""
    state = {name: getattr(row.topic, name) for name in _NEW_TOPIC_STATE} if row else _NEW_TOPIC_STATE
    renamed = {name: first_post.get(source) for name, source in _RENAMED.items()}
    return {"topic": renamed | {name: first_post.get(name) for name in _COPIED} | state}


class ListTopics(ListOperation):
    """One item for each topic whose first post matches, `{"topic": {…}}`."""

    def queries(self) -> dict[str, Query]:
        return super().queries() | {"operation": term("post_type", "first") & term("post_type", "regular")}

    def item_format(self) -> ItemFormat:
        return ItemFormat(_topic_item, {"include_raw": False, "include_cooked": False})


class GetTopic(ReadOperation):
    topic_id: Id = parameter(..., "The topic's id.", widget="topic")

    def predict_query(self) -> Query:
        return term("topic", self.topic_id) & term("post_type", "first")

    def run(self, context: Context) -> Iterator[Json]:
        guardian = self.guardian(context)
        first = guardian.posts().filter(topic_id=self.topic_id).order_by("number").first()
        if first is None:
            raise guardian.not_found("topic", self.topic_id)
        post = record_and_serialize_post(context, first, guardian, include_cooked=False)
        yield _topic_item(post, first) | {"post": post}


class SimilarTopics(ReadOperation):
    """One item for each topic that is like this one, the closest first. With the extra `meaning`, those are the topics
    that `similar_to:` finds. Where that finds none, they are those whose titles have half of its title's words.
    """

    topic_id: Id = parameter(..., "The topic's id.", widget="topic")
    max_results: Id = parameter(5, "At most this many.", ge=1, le=50)

    def run(self, context: Context) -> Iterator[Json]:
        guardian = self.guardian(context)
        with time_limit(context.seconds_left):
            topic = guardian.get_topic(self.topic_id)
            firsts = likely_duplicates(topic, guardian, self.max_results)
        # Which topics are found tells of this one.
        record_post_sources(context, list(guardian.posts().filter(topic=topic, number=1)), guardian)
        context.record_sources(audience.sources_of_topic(topic))
        for first in firsts:
            yield _topic_item(record_and_serialize_post(context, first, guardian, include_cooked=False), first)


class CreateTopic(PublishOperation):
    title: str = parameter(..., "The title.", min_length=1)
    category: str = parameter(
        "", "A slug, name, path or id. Without one, everyone can read the topic.", widget="category"
    )
    tags: Names = parameter([], "Its tags.", widget="tag")

    def review(self, review: Review) -> None:
        super().review(review)
        if self.author_username is not None and not review.errors:
            review_tags(review, self.tags, self.author(), may_be_new=True)
            with review.catching("category"):
                posting.find_category(self.author(), self.category or None)
        if self.category == "" and not self.is_local:
            review.warn("category", "Most Discourse forums refuse a topic without a category.")

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if None not in (self.category, self.author_username) and not self.allow_wider_audience:
            category_id = posting.find_category(self.author(), self.category or None)
            audience.check_publishing(sources, audience.sources_of_category(category_id))

    def run(self, context: Context) -> Iterator[Json]:
        author = self.author()
        # An expression that gives nothing is an error: falling back to no category would make the topic public.
        has_category = self.category or "category" in self._computed
        try:
            category_id = posting.find_category(author, self.category if has_category else None)
        except NotFound:
            message = f"category: Category not found: {author} sees none called {quote(self.category)}."
            raise NodeError(message) from None
        context.summary["category_id"] = category_id
        result = self.publish(
            context,
            audience.sources_of_category(category_id),
            lambda: posting.create_topic(author, self.title, self.raw, category=category_id, tags=self.tags),
            {"title": self.title, "raw": self.raw, "category": category_id, "tags": self.tags},
        )
        yield _topic_item({"topic_title": self.title, **result["post"]}) | result


_OPERATIONS: dict[str, type[Operation]] = {
    "create": CreateTopic,
    "get": GetTopic,
    "list": ListTopics,
    "similar": SimilarTopics,
    "add_tags": AddTags,
    "remove_tags": RemoveTags,
    "replace_tags": ReplaceTags,
}
NODE_TYPES = [
    NodeType("action:topic", "Topic", "Create, get, list, tag or change topics.", WithActions("topic", _OPERATIONS))
]
