"""What the nodes that read share: the actor, and the rules that keep a report from widening unnoticed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import Q

from postsfilter.errors import UnknownActor
from postsfilter.extensions import TopicHasText
from postsfilter.filters import find_tags
from postsfilter.language import EVERYTHING, Node, Not, Query, Term, quote, term
from postsfilter.models import Forum, Post
from postsfilter.permissions import CategoryTree, Guardian
from postsfilter.query import PostsFilter, UnknownName, literals
from postsfilter.results import format_time, serialize_posts
from postsfilter.text import TextMatches
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.base import Json, Operation, Review, parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.scripting.interpolation import has_slot, parse_with_slots

LOCKED_OUT = "The forum requires a login, so anonymous sees nothing. Set actor_username to logged_in."


def public_actor() -> str:
    """The actor whose reading may be published anywhere on the forum."""
    return "logged_in" if Forum.load().requires_login else "anonymous"


class ReadOperation(Operation):
    reviews_surroundings = True

    actor_username: str = parameter(
        "system", "Whose permissions apply: a member, system, logged_in or anonymous.", widget="actor", group="Actor"
    )

    def actor_name(self) -> str:
        return self.actor_username

    def guardian(self, context: Context) -> Guardian:
        guardian = Guardian.for_username(self.actor_name()).snapshot()
        if guardian.access.is_locked_out:
            context.warn(LOCKED_OUT)
        return guardian

    def search(self, context: Context, query: Query, offset: int = 0) -> PostsFilter:
        found = PostsFilter(query, self.guardian(context), offset=offset, now=context.now, timezone=context.timezone)
        if mistakes := list(_mistakes(found, is_publishing=False)):
            raise NodeError(" ".join(mistakes))
        for warning in found.warnings:
            # Without its suggestion, which may be a restricted name: later nodes can publish warnings.
            context.warn(warning.message)
        context.record_sources({audience.FORUM, *found.resolution.used})
        return found

    def queries(self) -> dict[str, Query]:
        """The part of the query that each parameter makes."""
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
        if "{{" in str(review.node.parameters.get("query")):
            with review.of("query"):
                slotted, _ = parse_with_slots(review.node.parameters["query"])
                queries["query"] = Query(_without_slots(slotted.root))
        for name, query in queries.items():
            found = PostsFilter(query, guardian, timezone=review.timezone)
            for mistake in _mistakes(found, is_publishing=True):
                review.error(name, mistake)
            for unknown in found.resolution.unknown:
                if not unknown.is_excluded and not guardian.access.is_locked_out and _exists(unknown):
                    review.note(
                        name, f"{guardian} cannot see the {unknown.kind} {quote(unknown.name)}, so it matches nothing."
                    )


def _without_slots(node: Node) -> Node:
    if isinstance(node, Term):
        return EVERYTHING if has_slot(node) else node
    return (
        Not(_without_slots(node.child))
        if isinstance(node, Not)
        else replace(node, children=tuple(map(_without_slots, node.children)))
    )


def _mistakes(found: PostsFilter, is_publishing: bool) -> Iterator[str]:
    if found.errors:
        for_system = PostsFilter(found.query, Guardian.for_username("system"), timezone=found.timezone).errors
        for error in found.errors:
            needs_staff = error.message.startswith("There is no filter") and error.fragment not in [
                each.fragment for each in for_system
            ]
            yield (
                f"{error.fragment} needs staff, and {found.guardian} is not. Set actor_username to system."
                if needs_staff
                else str(error)
            )
        return
    for unknown in found.resolution.unknown:
        named = f"{unknown.kind} {quote(unknown.name)}"
        if (unknown.is_excluded or is_publishing) and not _exists(unknown):
            near = [
                each.suggestion for each in found.warnings if quote(unknown.name) in each.message and each.suggestion
            ]
            consequence = ", so excluding it would exclude nothing" * unknown.is_excluded
            yield f"The {named} does not exist{consequence}." + "".join(f" Did you mean {each}?" for each in near[:1])
        elif unknown.is_excluded and _may_match_visible_posts(unknown, found.guardian):
            yield (
                f"{found.guardian} cannot see the {named}, so excluding it would exclude nothing."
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
        # Also one that the settings exclude, which not even system sees.
        return bool(CategoryTree.load().find(unknown.name))
    return not PostsFilter(term(unknown.key, unknown.name), Guardian.for_username("system")).warnings


def stale_mirror_end(context: Context, guardian: Guardian) -> str | None:
    """Where the last import ends, if that is more than a day before the run."""
    as_of = guardian.access.forum.as_of
    return format_time(as_of) if as_of and as_of < context.now - timedelta(days=1) else None


def post_as_json(context: Context, post: Post, guardian: Guardian, **options: Any) -> Json:
    record_post_sources(context, [post], guardian)
    return serialize_post(post, guardian, **options)


def serialize_post(post: Post, guardian: Guardian, **options: Any) -> Json:
    for serialized in serialize_posts([post], guardian, **options):
        return serialized
    raise guardian.not_found("post", post.pk)


def record_post_sources(context: Context, posts: list[Post], guardian: Guardian) -> None:
    actor = str(guardian)
    for post in posts:
        sources = audience.sources_of_post(post)
        context.record_sources(sources)
        context.posts_read.add([post.pk], sources, actor)
    context.record_sources(audience.sources_of_tags(guardian, {post.topic_id for post in posts}))


def record_text_sources(context: Context, found: PostsFilter, topic_ids: set[int] | None = None) -> None:
    context.record_sources(sources_of_searched_text(found, topic_ids))


def sources_of_searched_text(found: PostsFilter, topic_ids: set[int] | None = None) -> set[audience.Source]:
    """topic_keywords can pick an open post for the words of a whisper beside it. By default, for every match."""
    sources: set[audience.Source] = set()
    for literal in literals(found.resolution.tree):
        if isinstance(literal.condition, TopicHasText):
            if topic_ids is None:
                topic_ids = set(found.search().order_by().values_list("topic_id", flat=True))
            private = found.guardian.posts().filter(
                Q(whisper=True) | Q(hidden=True), TextMatches(literal.condition.phrases)
            )
            for topic_id, whisper, hidden in private.values_list("topic_id", "whisper", "hidden"):
                if literal.negated or topic_id in topic_ids:
                    sources |= {audience.WHISPER} if whisper else set()
                    sources |= {audience.HIDDEN} if hidden else set()
    return sources
