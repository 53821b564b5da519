"""The audience check: nothing is published to someone who may not read what it was made from.

A run remembers its sources as (kind, id). Who may read each is worked out when something is about to be
written, from the permissions and memberships of that moment.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter.categories import CategoryTree
from postsfilter.guardian import Guardian
from postsfilter.language.problems import quote
from postsfilter.models import Forum, Group, Member, Membership, Post, Tag, Topic
from postsfilter.registry import registry
from postsfilter.sql import among, never
from postsfilter_workflows.errors import NodeError

Source = tuple[str, int | str]

FORUM: Source = ("forum", 0)
WHISPER: Source = ("whisper", 0)
HIDDEN: Source = ("hidden", 0)
UNLISTED: Source = ("unlisted", 0)
DRAFT: Source = ("draft", 0)

_STAFF = Q(moderator=True)
_FOR_STAFF = {HIDDEN: "hidden posts", UNLISTED: "unlisted topics", DRAFT: "drafts"}


@dataclass(frozen=True)
class Restriction:
    what: str
    # The members who may read it, besides admins. None is everyone who is logged in.
    members: Q | None


def sources_of_topic(topic: Topic) -> set[Source]:
    return _of_topic(topic.category_id, topic.listed, topic.kind)


def sources_of_category(category_id: int | None) -> set[Source]:
    return _of_topic(category_id, listed=True, kind=Topic.Kind.REGULAR)


def sources_of_post(post: Post) -> set[Source]:
    return sources_of_topic(post.topic) | _of_flags(post.whisper, post.hidden)


def sources_of_posts(posts: QuerySet[Post]) -> set[Source]:
    rows = posts.order_by().values_list("topic__category_id", "topic__listed", "topic__kind", "whisper", "hidden")
    return {source for row in rows.distinct() for source in _of_topic(*row[:3]) | _of_flags(*row[3:])}


def sources_within_reach(guardian: Guardian) -> set[Source]:
    """All that `sources_of_posts` could give for this actor's posts. It reads no post."""
    flags = _of_flags(guardian.access.sees_whispers, hidden=guardian.is_staff or guardian.member is not None)
    categories: set[Source] = {("category", row.id) for row in guardian.categories()}
    return {FORUM, *flags, *categories, *((UNLISTED, DRAFT) if guardian.is_staff else ())}


def sources_of_tags(guardian: Guardian, topic_ids: Iterable[int]) -> set[Source]:
    tags = guardian.tags().filter(among("topictag__topic_id", topic_ids))
    return {("tag", tag_id) for tag_id in tags.values_list("id", flat=True).distinct()}


def _of_topic(category_id: int | None, listed: bool, kind: str) -> set[Source]:
    present = {
        FORUM: True,
        ("category", category_id or 0): category_id is not None,
        UNLISTED: not listed,
        DRAFT: kind == "draft",
    }
    return {source for source, applies in present.items() if applies}


def _of_flags(whisper: bool, hidden: bool) -> set[Source]:
    return {source for source, applies in ((WHISPER, whisper), (HIDDEN, hidden)) if applies}


def restrictions(sources: Iterable[Source]) -> list[Restriction]:
    """Empty where anyone at all may read the sources."""
    ordered = sorted(sources, key=str)
    ids = {kind: [int(key) for each, key in ordered if each == kind] for kind in ("category", "tag", "group")}
    found = [Restriction(what, _STAFF) for source, what in _FOR_STAFF.items() if source in ordered]
    if WHISPER in ordered:
        found.append(
            Restriction("whispers", _in(list(Group.objects.filter(whispers=True).values_list("id", flat=True))))
        )
    found += _of_categories(ids["category"])
    for tag in Tag.objects.filter(among("id", ids["tag"]), readers__isnull=False):
        found.append(Restriction(f"the tag {quote(tag.name)}", _in(tag.readers)))
    for group in Group.objects.filter(among("id", ids["group"])).exclude(visibility="everyone"):
        members = {"logged_in": None, "members": _STAFF | _in([group.pk]), "staff": _STAFF}.get(
            group.visibility, never()
        )
        found.append(Restriction(f"the group {quote(group.name)}", members))
    found += filter(None, (_of_filter(str(key)) for kind, key in ordered if kind == "filter"))
    if FORUM in ordered and Forum.load().login_required:
        found.append(Restriction("a forum that requires a login", None))
    return found


def _in(group_ids: object) -> Q:
    listed = among("group_id", group_ids if isinstance(group_ids, list) else ())
    return Q(Exists(Membership.objects.filter(listed, group__deleted=False, member=OuterRef("pk"))))


def _of_categories(category_ids: list[int]) -> Iterator[Restriction]:
    rows = CategoryTree.load().by_id if category_ids else {}
    waiting, seen = list(category_ids), set(category_ids)
    while waiting:
        row = rows.get(waiting.pop())
        if row is None or row.deleted:
            yield Restriction("a category that has been removed", never())
        elif row.readers is not None:
            yield Restriction(f"the category {quote(row.name)}", _in(row.readers))
        if row and row.parent_id is not None and row.parent_id not in seen:
            seen.add(row.parent_id)
            waiting.append(row.parent_id)


def _of_filter(name: str) -> Restriction | None:
    """A filter says only whether one actor may use it. Beyond a mere login, it is taken to be for staff."""
    if registry.find_filter(name, Guardian()):
        return None
    if registry.find_filter(name, Guardian.for_username("logged_in")):
        return Restriction(f"the filter {name}", None)
    moderators = Member.objects.filter(_STAFF, deleted=False)
    return Restriction(
        f"the filter {name}",
        among("id", (each.pk for each in moderators if registry.find_filter(name, Guardian(each)))),
    )


def check_publishing(sources: Iterable[Source], destination: Iterable[Source]) -> None:
    if found := too_narrow_for(sources, destination):
        raise _too_wide(*found)


def too_narrow_for(sources: Iterable[Source], destination: Iterable[Source]) -> tuple[str, Restriction] | None:
    """Who could read a post but not one of its sources, and which. `destination` is the post as a source."""
    limits = restrictions({FORUM, *destination})
    groups = [limit.members for limit in limits if limit.members is not None]
    for needed in restrictions(sources):
        if not limits:
            return "Anyone could read this", needed
        if needed.members is None:
            continue
        if not groups:
            return "Anyone who logs in could read this", needed
        readers = Member.objects.filter(*groups, deleted=False, admin=False)
        if outsider := readers.exclude(needed.members).order_by("id").first():
            return f"@{outsider} could read this", needed
    return None


def check_sending(sources: Iterable[Source]) -> None:
    for needed in restrictions(sources):
        raise _too_wide("This would leave the site", needed)


def _too_wide(audience: str, needed: Restriction) -> NodeError:
    return NodeError(
        f"{audience}, but the run has used {needed.what}, which is for a narrower audience. Read as anonymous or"
        " logged_in, choose a more private place, or set allow_wider_audience on this node."
    )
