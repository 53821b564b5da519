"""What the nodes that create a post or topic share: the author, the audience check, and delivery."""

from collections.abc import Callable
from typing import Any, Literal

from django.db import transaction

from postsfilter.db import forum_connection, write_transaction
from postsfilter.models import Forum, Post
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery import discourse
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.nodes import Context, Json, NodeError, Operation, Review, parameter
from postsfilter_workflows.nodes.reading import serialize_post
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.effects import load_recorded_result, send_once, write_once

# The id that a dry run gives to a post or topic that it would have made.
DRY_RUN_ID = 0


def wider_audience_parameter() -> Any:
    return parameter(
        False, "Go ahead even where this reaches people who may not read what the run has read.", widget="fixed"
    )


class PublishOperation(Operation):
    review_reads_forum = True

    raw: str = parameter(..., "The text, as Markdown.", widget="markdown", min_length=1)
    author_username: str = parameter("system", "Who writes it.", widget="actor")
    deliver_to: Literal["site", "discourse"] = parameter(
        "site", "This site alone, or the Discourse site that it mirrors.", widget="fixed"
    )
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        with review.catching("author_username"):
            if self.author_username is not None:
                self.author()
        with review.catching("deliver_to"):
            review.note("deliver_to", self._destination_note())

    def author(self) -> Guardian:
        guardian = Guardian.for_username(self.author_username).snapshot()
        if not (guardian.member or guardian.is_admin):
            raise NodeError(f"{guardian} may not post. Name a member, or system.")
        return guardian

    def publish(
        self, context: Context, destination: set[audience.Source], write: Callable[[], Post], fields: Json
    ) -> Json:
        """Check the audience, then post: on this site by calling `write`, or on Discourse by sending it `fields`."""
        is_local = self.deliver_to == "site"
        if not self.allow_wider_audience:
            # On Discourse, anyone with the link reads an unlisted topic.
            audience.check_publishing(
                context.earlier_sources, destination if is_local else destination - {audience.UNLISTED}
            )
        note = self._destination_note()
        author = self.author()
        context.log(f"Dry run: nothing is written. {note}" if context.dry_run else note)
        context.record_sources(destination)
        if is_local:
            post = write_once(context, lambda: self._serialize(context, write(), author.without_snapshot()))
            if not context.dry_run:
                context.posts_created.add([post["id"]], destination)
        else:
            post = load_recorded_result(context) or self._deliver(
                context, write, fields | {"raw": with_absolute_links(self.raw)}
            )
        if context.dry_run:
            post |= {"id": DRY_RUN_ID, "topic_id": fields.get("topic_id", DRY_RUN_ID), "post_url": None, "url": None}
        return {"post": post, "delivered_to": "site" if is_local else discourse.address(), "dry_run": context.dry_run}

    def _serialize(self, context: Context, post: Post, author: Guardian) -> Json:
        context.record_sources(audience.sources_of_tags(author, [post.topic_id]))
        return serialize_post(post, author)

    def _deliver(self, context: Context, write: Callable[[], Post], fields: Json) -> Json:
        # Write the post here and roll it back, so that Discourse is sent only what this author may post.
        with write_transaction():
            write()
            transaction.set_rollback(True, forum_connection().alias)
        member = self.author().member
        delivery = discourse.Delivery(context, member.username if member else "system")
        return fields if context.dry_run else send_once(context, lambda: delivery.send(fields))

    def _destination_note(self) -> str:
        if self.deliver_to == "discourse":
            return f"The post appears on {discourse.address()}, and here after the next import."
        forum = Forum.load()
        if forum.imported_at and not forum.is_demo:
            return f"The post appears on this site only, not on {forum.url or forum}."
        return "The post appears on this site only."
