"""The operations that the registered actions, such as close and edit, add to the Topic and Post nodes."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, Literal

from pydantic import create_model

from postsfilter import posting
from postsfilter.discourse import Target, is_connected
from postsfilter.extensions import Action, ActionParameter, registry
from postsfilter.language import fold, quote
from postsfilter.models import Post, Topic
from postsfilter.permissions import Guardian
from postsfilter_workflows.delivery import discourse
from postsfilter_workflows.delivery.discourse_changes import ActionChange
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.delivery.pictures import keep_pictures
from postsfilter_workflows.nodes import Context, Json, NodeError, Operation, Review, parameter
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.nodes.writing import DRY_RUN_ID, WriteOperation, rehearse, wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.effects import write_once

_PUBLISHED_KINDS = ("text", "markdown")


class WithActions(Mapping[str, type[Operation]]):
    """A node's own operations, followed by one for each action that is registered at the moment."""

    def __init__(self, target: str, operations: Mapping[str, type[Operation]]) -> None:
        self._target, self._operations = target, operations

    def __getitem__(self, name: str) -> type[Operation]:
        return self._operations.get(name) or _build_operation(registry.actions[f"{self._target}.{name}"])

    def __iter__(self) -> Iterator[str]:
        yield from self._operations
        yield from (action.name for action in registry.actions.values() if action.target == self._target)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class ActionOperation(WriteOperation):
    action: ClassVar[Action]

    @classmethod
    def initial_parameters(cls) -> Json:
        return super().initial_parameters() if cls.action.to_discourse else {}

    @property
    def target_id(self) -> int:
        return getattr(self, f"{self.action.target}_id")  # type: ignore[no-any-return]

    @property
    def arguments(self) -> dict[str, str]:
        """An expression that gives nothing is passed on, so that the action refuses it."""
        values = {each.name: getattr(self, each.name) for each in self.action.parameters}
        return {name: value for name, value in values.items() if value or name in self._computed}

    def _of_kind(self, *kinds: str) -> dict[str, str]:
        names = {each.name for each in self.action.parameters if each.kind in kinds}
        return {name: value for name, value in self.arguments.items() if name in names}

    def destination_note(self) -> str:
        if not self.is_local and self.action.to_discourse is None:
            raise NodeError(
                f"Discourse has no route to {self.action.name} a {self.action.target}, so this works on this site"
                " only. Deliver to the site."
            )
        return super().destination_note()

    def review(self, review: Review) -> None:
        super().review(review)
        names = [each.name for each in self.action.parameters]
        if self.action.needs_argument and not any(map(review.node.parameters.get, names)):
            review.error(names[0], f"Give {' or '.join(names)}.")
        if review.errors or self.author_username is None:
            return
        author = self.author()
        if self.target_id is not None:
            with review.catching(f"{self.action.target}_id"):
                self._load_target(author)
        for name, value in self._of_kind("category").items():
            with review.catching(name):
                posting.find_category(author, value)
        for kind, visible in (("member", author.members()), ("group", author.groups())):
            for name, value in self._of_kind(kind).items():
                if not visible.filter(key=fold(value.removeprefix("@"))).exists():
                    review.error(name, f"No {kind} that {author} can see is called {quote(value)}.")

    def run(self, context: Context) -> Iterator[Json]:
        author, target = self.author().without_snapshot(), self.action.target
        # An action without text copies nothing from what was read. It may itself delete or hide those posts.
        uses_reads = bool(self._of_kind(*_PUBLISHED_KINDS))
        self.log_destination(context)
        if context.dry_run and self.target_id == DRY_RUN_ID:
            if uses_reads:
                self.check_audience_of_unmade_topic(context)
            state = {"id": DRY_RUN_ID}
        elif self.is_local:
            state = write_once(context, lambda: self._write(context, author), uses_reads)["state"]
        else:
            state = self._deliver(context, author, uses_reads)
        for topic, post in self._find_target():
            context.record_sources(audience.sources_of_post(post) if post else audience.sources_of_topic(topic))
        yield {target: state, **self.outcome(context)}

    def _find_target(self) -> list[tuple[Topic, Post | None]]:
        """Look past the guardian, as an earlier try may have deleted it. Nothing from here goes into an item."""
        if self.action.target == "topic":
            return [(topic, None) for topic in Topic.objects.filter(pk=self.target_id)]
        return [(post.topic, post) for post in Post.objects.filter(pk=self.target_id).select_related("topic")]

    def _load_target(self, author: Guardian) -> tuple[Topic, Post | None]:
        self.check_is_on_forum(self.action.target, self.target_id)
        if self.action.target == "topic":
            return author.get_topic(self.target_id), None
        post = author.get_post(self.target_id)
        return post.topic, post

    def _write(self, context: Context, author: Guardian) -> Json:
        """Make the change here, inside a transaction that a failed audience check rolls back."""
        topic, post = self._load_target(author)
        if self._of_kind(*_PUBLISHED_KINDS):
            self.check_audience(context.earlier_sources, self._destination(topic, post))
        state = posting.perform(author, self.action, self.target_id, self.arguments)
        for text in self._of_kind("markdown").values() if post else ():
            keep_pictures(context, text, self.target_id)
        ((changed_topic, changed_post),) = self._find_target()
        self._check_move(topic.category_id, changed_topic.category_id)
        fields = {"topic_fields": _differences(topic, changed_topic), "post_fields": _differences(post, changed_post)}
        return {"state": state, **fields}

    def _destination(self, topic: Topic, post: Post | None) -> set[audience.Source]:
        return (
            audience.sources_of_post(post) if post and not self._of_kind("text") else audience.sources_of_topic(topic)
        )

    def _check_move(self, old_id: int | None, new_id: int | None) -> None:
        if old_id == new_id or getattr(self, "allow_wider_audience", False):
            return
        if gap := audience.find_audience_gap(
            audience.sources_of_category(old_id), audience.sources_of_category(new_id)
        ):
            raise NodeError(
                f"{gap[0]} topic after the move, but it is in {gap[1].description}, which is for a narrower audience."
                " Choose a more private category, or set allow_wider_audience."
            )

    def _deliver(self, context: Context, author: Guardian, uses_reads: bool) -> Json:
        if not (found := self._find_target()):
            raise author.not_found(self.action.target, self.target_id)
        ((topic, post),) = found
        markdown = with_absolute_links(self._of_kind("markdown"))

        def try_here() -> Json:
            return rehearse(lambda: self._write(context, author))

        def check_target(remote: Target) -> None:
            if uses_reads:
                self.check_audience_on_forum(context, self._destination(topic, post), remote.topic)
            for category in self._of_kind("category").values():
                self._check_move(remote.topic.get("category_id"), posting.find_category(author, category))

        def describe(_: Json, note: Any) -> Json:
            return posting.read_state(self.action.target, self.target_id) if is_connected() else dict(note["state"])

        if not context.dry_run:
            post_id = post.pk if post else None
            markdown = {name: self.upload_pictures(context, text, try_here) for name, text in markdown.items()}
            change = ActionChange(self.action, author, topic.pk, post_id, self.arguments | markdown, check_target)
            return discourse.deliver(context, self.forum_username(), change, try_here, describe, uses_reads)
        state: Json = try_here()["state"]
        if uses_reads:
            texts = {"title": self._of_kind("text").get("title"), "raw": markdown.get("raw")}
            self.check_forum_limits(context, is_first_post=post is None or post.number == 1, **texts)
        return state


def _differences(before: Topic | Post | None, after: Topic | Post | None) -> list[str]:
    names = [field.attname for field in before._meta.concrete_fields] if before else []
    return [name for name in names if getattr(before, name) != getattr(after, name)]


@cache
def _build_operation(action: Action) -> type[Operation]:
    widget = "topic" if action.target == "topic" else ""
    fields: dict[str, Any] = {f"{action.target}_id": (Id, parameter(..., f"The {action.target}'s id.", widget=widget))}
    fields |= {each.name: _build_field(each) for each in action.parameters}
    if any(each.kind in (*_PUBLISHED_KINDS, "category") for each in action.parameters):
        fields["allow_wider_audience"] = (bool, wider_audience_parameter())
    name = f"{action.name}_{action.target}".title().replace("_", "")
    description = action.description + ("" if action.to_discourse else " Discourse has no route for this.")
    operation = create_model(name, __base__=ActionOperation, __doc__=description, **fields)
    operation.action = action
    return operation


def _build_field(given: ActionParameter) -> tuple[Any, Any]:
    if given.kind == "choice":
        choices: Any = Literal[tuple(given.choices)]
        return choices, parameter(... if given.required else None, given.description)
    widget = "" if given.kind == "text" else given.kind
    if given.required:
        return str, parameter(..., given.description, widget=widget, min_length=1)
    return str, parameter("", given.description, widget=widget)
