"""What the nodes that read share: the actor, and the rules that keep a report from widening unnoticed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any, ClassVar

from postsfilter.errors import UnknownActor
from postsfilter.filters import find_tags
from postsfilter.language import EVERYTHING, Node, Not, Query, Term, all_of, quote, term
from postsfilter.models import Forum, Post
from postsfilter.permissions import CategoryTree, Guardian
from postsfilter.query import NOTHING_TO_RANK_BY, PostsFilter, UnknownName
from postsfilter.results import format_time, serialize_posts
from postsfilter_workflows.nodes import Context, Json, NodeError, Operation, Review, parameter
from postsfilter_workflows.runtime import audience, mirror
from postsfilter_workflows.scripting.interpolation import has_slot, parse_with_slots

LOCKED_OUT = "The forum requires a login, so anonymous sees nothing. Set actor_username to logged_in."


def public_actor() -> str:
    """The actor whose reading may be published anywhere on the forum."""
    return "logged_in" if Forum.load().requires_login else "anonymous"


class ReadOperation(Operation):
    review_reads_forum = True
    query_parameters: ClassVar[tuple[str, ...]] = ("query",)

    actor_username: str = parameter(
        "system", "Whose permissions apply: a member, system, logged_in or anonymous.", widget="actor", group="Actor"
    )

    def actor_name(self) -> str:
        return self.actor_username

    def guardian(self, context: Context) -> Guardian:
        guardian = Guardian.for_username(self.actor_name()).snapshot()
        if guardian.access.is_locked_out:
            context.warn(LOCKED_OUT)
        if context.is_mirror_incomplete:
            context.warn(mirror.INCOMPLETE)
        return guardian

    def search(self, context: Context, query: Query) -> PostsFilter:
        """Build the actor's filter, fail on a mistake in it, and record the restricted names that it uses."""
        posts_filter = PostsFilter(query, self.guardian(context), now=context.now, timezone=context.timezone)
        raise_for_mistakes(posts_filter)
        for warning in posts_filter.warnings:
            # Later nodes can publish warnings, so leave out the suggestion, which may be a restricted name.
            context.warn(warning.message)
        context.record_sources({audience.FORUM, *posts_filter.resolution.dependencies})
        return posts_filter

    def queries(self) -> dict[str, Query]:
        """For each parameter, the part of the query that it contributes."""
        return {}

    def review(self, review: Review) -> None:
        try:
            # An actor that an expression gives is checked when it is known.
            guardian = Guardian.for_username("system" if self.actor_username is None else self.actor_name()).snapshot()
        except UnknownActor as error:
            review.error("actor_username", str(error))
            return
        if guardian.access.is_locked_out:
            review.note("actor_username", LOCKED_OUT)
        queries = self.queries()
        for name in self.query_parameters:
            if "{{" in (text := str(review.node.parameters.get(name))):
                with review.catching(name):
                    query, _ = parse_with_slots(text)
                    queries[name] = Query(_without_slots(query.root))
        # The order and the keywords may be in different parameters, and an expression may give keywords later.
        may_rank = (
            "{{" in str(review.node.parameters)
            or not PostsFilter(all_of(queries.values()), guardian).resolution.lacks_signals
        )
        for name, query in queries.items():
            posts_filter = PostsFilter(query, guardian, timezone=review.timezone)
            for message in _query_errors(posts_filter, is_publishing=True):
                if not (may_rank and NOTHING_TO_RANK_BY in message):
                    review.error(name, message)
            for unknown in posts_filter.resolution.unknown_names:
                if not unknown.is_excluded and not guardian.access.is_locked_out and _exists(unknown):
                    hidden = f"{unknown.kind} {quote(unknown.name)}"
                    review.note(name, f"{guardian} cannot see the {hidden}, so it matches nothing.")


class PublicReadOperation(ReadOperation):
    """Unless an actor is named, it reads only what everyone may see."""

    actor_username: str = parameter(
        "",
        "Whose permissions apply. Without one, anonymous, or logged_in where the forum requires a login.",
        widget="actor",
    )

    def actor_name(self) -> str:
        return self.actor_username or public_actor()


def _without_slots(node: Node) -> Node:
    """The tree without the terms that hold an expression, whose values are not known yet."""
    if isinstance(node, Term) and node.subquery is not None:
        return term(node.key, Query(_without_slots(node.subquery))).root
    if isinstance(node, Term):
        return EVERYTHING if has_slot(node) else node
    if isinstance(node, Not):
        return Not(_without_slots(node.child))
    return replace(node, children=tuple(map(_without_slots, node.children)))


def raise_for_mistakes(posts_filter: PostsFilter) -> None:
    if errors := list(_query_errors(posts_filter, is_publishing=False)):
        raise NodeError(" ".join(errors))


def _query_errors(posts_filter: PostsFilter, is_publishing: bool) -> Iterator[str]:
    """An excluded name must always exist, or the list would silently widen. Others must exist at publishing."""
    if posts_filter.errors:
        as_system = PostsFilter(posts_filter.query, Guardian.for_username("system"), timezone=posts_filter.timezone)
        invalid_for_system = {error.fragment for error in as_system.errors}
        for error in posts_filter.errors:
            if error.message.startswith("There is no filter") and error.fragment not in invalid_for_system:
                yield f"{error.fragment} needs staff, and {posts_filter.guardian} is not. Set actor_username to system."
            else:
                yield str(error)
        return
    for unknown in posts_filter.resolution.unknown_names:
        name = quote(unknown.name)
        if (unknown.is_excluded or is_publishing) and not _exists(unknown):
            consequence = ", so excluding it would exclude nothing" if unknown.is_excluded else ""
            suggestions = (warning.suggestion for warning in posts_filter.warnings if name in warning.message)
            suggestion = next(filter(None, suggestions), None)
            hint = f" Did you mean {suggestion}?" if suggestion else ""
            yield f"The {unknown.kind} {name} does not exist{consequence}.{hint}"
        elif unknown.is_excluded and _may_match_visible_posts(unknown, posts_filter.guardian):
            yield (
                f"{posts_filter.guardian} cannot see the {unknown.kind} {name}, so excluding it would exclude nothing."
                " Set actor_username to someone who can, such as system."
            )


def _may_match_visible_posts(unknown: UnknownName, guardian: Guardian) -> bool:
    """Whether a name that is hidden from the actor can still apply to posts that they see."""
    if unknown.kind == "category" or guardian.access.is_locked_out:
        return False
    if unknown.kind == "tag":
        # Any other unknown tag is on no topic that the actor sees.
        tag_ids = find_tags([unknown.name], Guardian.for_username("system"))[unknown.name]
        return not tag_ids.isdisjoint(guardian.access.hidden_tag_ids)
    return True


def _exists(unknown: UnknownName) -> bool:
    if unknown.kind == "category":
        # The tree also has the categories that the settings exclude, which not even system sees.
        return bool(CategoryTree.load().find(unknown.name))
    return not PostsFilter(term(unknown.key, unknown.name), Guardian.for_username("system")).warnings


def stale_mirror_end(context: Context, guardian: Guardian) -> str | None:
    """The time at which the imported data ends, if that is more than a day before the run."""
    as_of = guardian.access.forum.as_of
    return format_time(as_of) if as_of and as_of < context.now - timedelta(days=1) else None


def record_and_serialize_post(context: Context, post: Post, guardian: Guardian, **options: Any) -> Json:
    record_post_sources(context, [post], guardian)
    return serialize_post(post, guardian, **options)


def serialize_post(post: Post, guardian: Guardian, **options: Any) -> Json:
    for serialized in serialize_posts([post], guardian, **options):
        return serialized
    raise guardian.not_found("post", post.pk)


def record_post_sources(context: Context, posts: list[Post], guardian: Guardian) -> None:
    """Record that the node has read these posts. Later nodes' audience checks depend on every read doing so."""
    actor = str(guardian)
    for post in posts:
        sources = audience.sources_of_post(post)
        context.record_sources(sources)
        context.posts_read.add([post.pk], sources, actor)
    context.record_sources(audience.sources_of_tags(guardian, {post.topic_id for post in posts}))
