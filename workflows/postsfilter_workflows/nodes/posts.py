"""The Post node."""

from collections.abc import Iterator

from postsfilter import posting
from postsfilter.language import Query, term
from postsfilter_workflows.nodes import Context, Json, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.actions import WithActions
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.nodes.post_list import ListPosts
from postsfilter_workflows.nodes.publishing import PublishOperation
from postsfilter_workflows.nodes.reading import ReadOperation, record_and_serialize_post
from postsfilter_workflows.nodes.writing import DRY_RUN_ID
from postsfilter_workflows.runtime import audience


class GetPost(ReadOperation):
    post_id: Id = parameter(..., "The post's id.")
    include_raw: bool = parameter(True, "Include the Markdown.")
    include_cooked: bool = parameter(False, "Include the HTML.")

    def predict_query(self) -> Query:
        return term("post", self.post_id)

    def run(self, context: Context) -> Iterator[Json]:
        guardian = self.guardian(context)
        options = {"include_raw": self.include_raw, "include_cooked": self.include_cooked}
        yield {"post": record_and_serialize_post(context, guardian.get_post(self.post_id), guardian, **options)}


class CreatePost(PublishOperation):
    topic_id: Id = parameter(..., "The topic to reply in.", widget="topic")
    reply_to_post_number: Id | None = parameter(None, "The post that it answers.")

    def review(self, review: Review) -> None:
        super().review(review)
        if self.topic_id is not None and self.author_username is not None and not review.errors:
            with review.catching("topic_id"):
                self.author().get_topic(self.topic_id)
                self.check_is_on_forum("topic", self.topic_id)

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if None not in (self.topic_id, self.author_username) and not self.allow_wider_audience:
            audience.check_publishing(sources, audience.sources_of_topic(self.author().get_topic(self.topic_id)))

    def run(self, context: Context) -> Iterator[Json]:
        fields = {"topic_id": self.topic_id, "raw": self.raw, "reply_to_post_number": self.reply_to_post_number}
        if context.dry_run and self.topic_id == DRY_RUN_ID:
            self.check_audience_of_unmade_topic(context)
            if not self.is_local:
                self.check_forum_limits(context, raw=self.raw, key=context.effect_key)
            context.log("Dry run: this would reply in the topic that an earlier node would make.")
            yield {"post": fields | {"id": DRY_RUN_ID}, "dry_run": True}
            return
        author = self.author()
        yield self.publish(
            context,
            audience.sources_of_topic(author.get_topic(self.topic_id)),
            lambda: posting.reply(author, self.topic_id, self.raw, reply_to=self.reply_to_post_number),
            fields,
        )


_OPERATIONS: dict[str, type[Operation]] = {"list": ListPosts, "get": GetPost, "create": CreatePost}
NODE_TYPES = [
    NodeType("action:post", "Post", "List, get, create or change posts.", WithActions("post", _OPERATIONS)),
    NodeType(
        "action:create_post", "Create post", "Reply in a topic, as Post: create does.", CreatePost, deprecated=True
    ),
]
