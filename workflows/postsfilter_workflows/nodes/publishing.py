"""What the nodes that create a post or topic share."""

from collections.abc import Callable
from functools import partial

from postsfilter.discourse import is_connected
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery import discourse
from postsfilter_workflows.delivery.discourse_changes import NewPost
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.delivery.pictures import keep_pictures
from postsfilter_workflows.nodes import Context, Json, parameter
from postsfilter_workflows.nodes.reading import serialize_post
from postsfilter_workflows.nodes.writing import DRY_RUN_ID, WriteOperation, rehearse, wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.effects import write_once


class PublishOperation(WriteOperation):
    subject = "The post"

    author_username: str = parameter("system", "Who writes it.", widget="actor")
    raw: str = parameter(..., "The text, as Markdown.", widget="markdown", min_length=1)
    allow_wider_audience: bool = wider_audience_parameter()

    def publish(
        self, context: Context, destination: set[audience.Source], write: Callable[[], Post], fields: Json
    ) -> Json:
        """Check the audience, then post: on this site by calling `write`, or on Discourse by sending it `fields`."""
        self.check_audience(context.earlier_sources, destination)
        self.log_destination(context)
        author = self.author().without_snapshot()
        context.record_sources(destination)

        def write_here() -> Json:
            post = write()
            keep_pictures(context, self.raw, post.pk)
            return self._serialize(context, post, author)

        post = (
            write_once(context, write_here)
            if self.is_local
            else self._deliver(context, destination, write_here, fields)
        )
        is_held = post["id"] is None
        if is_held:
            context.warn("Discourse holds the post for a moderator's approval.")
        elif context.dry_run:
            post |= {"id": DRY_RUN_ID, "topic_id": fields.get("topic_id", DRY_RUN_ID), "post_url": None, "url": None}
        elif "raw" in post:
            context.posts_created.add([post["id"]], destination)
        return {"post": post, "held_for_approval": is_held, **self.outcome(context)}

    def _serialize(self, context: Context, post: Post, author: Guardian) -> Json:
        context.record_sources(audience.sources_of_tags(author, [post.topic_id]))
        return serialize_post(post, author)

    def _deliver(
        self, context: Context, destination: set[audience.Source], write_here: Callable[[], Json], fields: Json
    ) -> Json:
        topic_id, key = fields.get("topic_id"), context.effect_key
        self.check_is_on_forum("topic", topic_id)
        self.check_is_on_forum("category", fields.get("category"))
        fields = fields | {"raw": with_absolute_links(self.raw)}
        if context.dry_run:
            post = rehearse(write_here)
            parts = {name: fields[name] for name in ("title", "raw", "tags") if name in fields}
            self.check_forum_limits(context, is_first_post=topic_id is None, key=key, **parts)
            return post | fields
        fields["raw"] = self.upload_pictures(context, fields["raw"], partial(rehearse, write_here))
        return discourse.deliver(
            context,
            self.forum_username(),
            NewPost(topic_id, key, fields, partial(self.check_audience_on_forum, context, destination)),
            partial(rehearse, write_here),
            lambda made, _: self._describe(context, made, topic_id),
        )

    def _describe(self, context: Context, made: Json, topic_id: int | None) -> Json:
        """The post as the mirror has it. Without a sync, or while it is held, only its place is known."""
        if made["id"] is None:
            return {"id": None, "topic_id": topic_id, "post_number": None, "post_url": None, "url": None}
        author = self.author()
        if is_connected() and (post := author.posts().filter(pk=made["id"]).first()):
            return self._serialize(context, post, author)
        path = f"/t/{made['topic_slug'] or '-'}/{made['topic_id']}/{made['post_number']}"
        url = discourse.require_connection().url + path
        return {name: made[name] for name in ("id", "topic_id", "post_number")} | {"post_url": url, "url": url}
