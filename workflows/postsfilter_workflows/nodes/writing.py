"""What the nodes that write to the forum share: the author, the destination, and trying a write out."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from django.db import transaction

from postsfilter.db import forum_connection, write_transaction
from postsfilter.discourse import check_limits, is_connected, upload_picture
from postsfilter.models import FIRST_LOCAL_ID, Forum
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery import discourse
from postsfilter_workflows.delivery.pictures import find_pictures, replace_pictures
from postsfilter_workflows.models import Effect, Picture
from postsfilter_workflows.nodes import Context, Json, NodeError, Operation, Review, parameter
from postsfilter_workflows.runtime import audience

# The id that a dry run gives to a post or topic that it would have made.
DRY_RUN_ID = 0


def wider_audience_parameter() -> Any:
    return parameter(
        False, "Go ahead even where this reaches people who may not read what the run has read.", widget="fixed"
    )


class SendOperation(Operation):
    """Sends something out of the site, to readers who are not known."""

    review_reads_forum = True
    publishes = True

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if not getattr(self, "allow_wider_audience", False):
            audience.check_sending(sources)


class WriteOperation(Operation):
    review_reads_forum = True
    publishes = True
    # What the notes call the thing that is written.
    subject: ClassVar[str] = "The change"

    author_username: str = parameter("system", "Who makes the change.", widget="actor")
    deliver_to: Literal["site", "discourse"] = parameter(
        "site", "This site alone, or the Discourse site that it mirrors.", widget="fixed"
    )

    @classmethod
    def initial_parameters(cls) -> Json:
        return {"deliver_to": "discourse"} if discourse.default_address() else {}

    @property
    def is_local(self) -> bool:
        return self.deliver_to == "site"

    def review(self, review: Review) -> None:
        with review.catching("author_username"):
            if self.author_username is not None:
                self.author()
        with review.catching("deliver_to"):
            review.note("deliver_to", self.destination_note())

    def author(self) -> Guardian:
        guardian = Guardian.for_username(self.author_username).snapshot()
        if not (guardian.member or guardian.is_admin):
            raise NodeError(f"{guardian} may not post. Name a member, or system.")
        return guardian

    def forum_username(self) -> str:
        member = self.author().member
        return member.username if member else "system"

    def destination_note(self) -> str:
        if not self.is_local:
            when = "at once" if is_connected() else "after the next import"
            return f"{self.subject} appears on {discourse.require_connection().url}, and here {when}."
        forum = Forum.load()
        if is_connected() or (forum.imported_at and not forum.is_demo):
            return f"{self.subject} appears on this site only, not on {forum.url or forum}."
        return f"{self.subject} appears on this site only."

    def log_destination(self, context: Context) -> None:
        note = self.destination_note()
        message = f"Dry run: nothing is written. {note}" if context.dry_run else note
        if all(entry["message"] != message for entry in context.log_entries):
            context.log(message)

    def outcome(self, context: Context) -> Json:
        """The fields that every item of a write has."""
        return {
            "delivered_to": "site" if self.is_local else discourse.require_connection().url,
            "dry_run": context.dry_run,
        }

    def check_is_on_forum(self, kind: str, row_id: int | None) -> None:
        if not self.is_local and row_id is not None and row_id >= FIRST_LOCAL_ID:
            raise NodeError(f"This {kind} was made on this site, so Discourse does not have it. Deliver to the site.")

    def check_audience(self, sources: set[audience.Source], destination: set[audience.Source]) -> None:
        # Only the operations that can widen an audience have this parameter.
        if not getattr(self, "allow_wider_audience", False):
            # On Discourse, anyone with the link reads an unlisted topic, and an edit can bring a hidden post back.
            unreliable = set() if self.is_local else {audience.UNLISTED, audience.HIDDEN}
            audience.check_publishing(sources, destination - unreliable)

    def check_audience_on_forum(self, context: Context, destination: set[audience.Source], topic: Json) -> None:
        """Check again with the category that Discourse has for the topic. The mirror learns of a move only later."""
        elsewhere = {source for source in destination if source[0] != "category"}
        self.check_audience(context.earlier_sources, elsewhere | audience.sources_of_category(topic.get("category_id")))

    def check_audience_of_unmade_topic(self, context: Context) -> None:
        """In a dry run the topic does not exist, so check the categories in which earlier nodes would make one."""
        for row in context.earlier_nodes().values():
            if "category_id" in row.summary:
                self.check_audience(context.earlier_sources, audience.sources_of_category(row.summary["category_id"]))

    def upload_pictures(self, context: Context, markdown: str, rehearsal: Callable[[], Json]) -> str:
        """Put the run's pictures on Discourse, and return the Markdown with their addresses there."""
        # Once a try has begun, the write may have been made, and a rehearsal of it could fail for that reason.
        if find_pictures(context, markdown) and not Effect.objects.filter(key=context.effect_key).exists():
            rehearsal()

        def upload(picture: Picture) -> str:
            with discourse.NodeWriter(context, self.forum_username()) as writer, discourse.as_node_errors():
                return upload_picture(writer, bytes(picture.png))

        return replace_pictures(context, markdown, upload)

    def check_forum_limits(self, context: Context, **parts: Any) -> None:
        """For a dry run. `parts` are the arguments of `check_limits`."""
        with discourse.NodeWriter(context, self.forum_username()) as writer, discourse.as_node_errors():
            if not check_limits(writer, **parts):
                context.warn("Discourse does not show its limits on titles and length, so they were not checked.")


def rehearse(write: Callable[[], Json]) -> Json:
    """Write here and roll it back, so that Discourse is sent only what this author may do."""
    with write_transaction():
        result = write()
        transaction.set_rollback(True, forum_connection().alias)
    return result
