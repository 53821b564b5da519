"""The Topic node's operations on tags."""

from collections.abc import Iterator
from typing import Any, ClassVar

from postsfilter import posting
from postsfilter.discourse import is_connected
from postsfilter.filters import find_tags
from postsfilter.language import fold, quote
from postsfilter.models import Tag
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery import discourse
from postsfilter_workflows.delivery.discourse_changes import TagChange
from postsfilter_workflows.nodes import Context, Json, Names, Review, parameter
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.nodes.writing import DRY_RUN_ID, WriteOperation, rehearse, wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.effects import write_once


def review_tags(review: Review, names: list[str] | None, guardian: Guardian, may_be_new: bool) -> None:
    for name in (name for name, ids in find_tags(names or (), guardian).items() if not ids):
        if may_be_new and guardian.is_admin:
            review.note("tags", f"The tag {quote(name)} does not exist yet, and will be made.")
        else:
            review.error("tags", f"No tag that {guardian} can see is called {quote(name)}.")


class _ChangeTags(WriteOperation):
    change: ClassVar[str]

    topic_id: Id = parameter(..., "The topic's id.", widget="topic")
    tags: Names = parameter(..., "The tags.", widget="tag")
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        super().review(review)
        if not review.errors:
            guardian = Guardian.for_username(self.author_username or "system")
            review_tags(review, self.tags, guardian, may_be_new=self.change != "remove")

    def run(self, context: Context) -> Iterator[Json]:
        guardian = self.author().without_snapshot()
        self.log_destination(context)
        if context.dry_run and self.topic_id == DRY_RUN_ID:
            yield {"topic": {"id": DRY_RUN_ID, "tags": self.tags}, **self.outcome(context)}
            return
        destination = audience.sources_of_topic(guardian.get_topic(self.topic_id))
        if "tags" in self._computed and self.change != "remove":
            self.check_audience(context.earlier_sources, destination)
        if self.is_local:
            result = write_once(context, lambda: self._to_result(self._write(guardian)))
        else:
            result = self._deliver(context, guardian)
        context.record_sources({*destination, *audience.sources_of_tags(guardian, [self.topic_id])})
        yield result | self.outcome(context)

    def _write(self, guardian: Guardian) -> list[str]:
        return posting.tag_topic(guardian, self.topic_id, **{self.change: self.tags})

    def _to_result(self, names: list[str]) -> Json:
        return {"topic": {"id": self.topic_id, "tags": sorted(names)}}

    def _deliver(self, context: Context, guardian: Guardian) -> Json:
        self.check_is_on_forum("topic", self.topic_id)
        if context.dry_run:
            names = rehearse(lambda: {"tags": self._write(guardian)})["tags"]
            self.check_forum_limits(context, tags=() if self.change == "remove" else names)
            return self._to_result(names)

        def describe(made: Json, note: Any) -> Json:
            names = self._read_tags(guardian) if is_connected() else made["tags"]
            for name in note["add"]:
                if fold(name) not in map(fold, names):
                    context.warn(f"Discourse has renamed the tag {quote(name)}, or left it out.")
            return self._to_result(names)

        change = TagChange(self.topic_id)
        return discourse.deliver(
            context, self.forum_username(), change, lambda: rehearse(lambda: self._plan(guardian)), describe
        )

    def _plan(self, guardian: Guardian) -> Json:
        """Return the names to add and to remove. A replacement removes only the tags that the mirror knows of."""
        before, after = self._read_tags(guardian), self._write(guardian)
        # A synonym stands for its tag.
        ids = set[int]().union(*find_tags([" ".join(name.split()) for name in self.tags], guardian).values())
        named = sorted(Tag.objects.filter(pk__in=ids).values_list("name", flat=True))
        if self.change == "remove":
            return {"add": [], "remove": named}
        return {"add": named, "remove": sorted(set(before) - set(after))}

    def _read_tags(self, guardian: Guardian) -> list[str]:
        return list(guardian.readable_tags().filter(topictag__topic_id=self.topic_id).values_list("name", flat=True))


class AddTags(_ChangeTags):
    change = "add"


class RemoveTags(_ChangeTags):
    change = "remove"


class ReplaceTags(_ChangeTags):
    change = "replace"
