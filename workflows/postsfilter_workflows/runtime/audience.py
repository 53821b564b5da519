"""The audience check: nothing is published to someone who may not read what it was made from.

A run remembers its sources as (kind, id). Who may read each is worked out when something is about to be
written, from the permissions and memberships of that moment. A suspended member counts with the rights that
they will have again: a suspension ends by itself, and the post stays.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter.db import in_ids
from postsfilter.extensions import registry
from postsfilter.language import quote
from postsfilter.models import Forum, Group, Member, Membership, Post, Tag, Topic
from postsfilter.permissions import CategoryTree, Guardian
from postsfilter_workflows.errors import NodeError

Source = tuple[str, int | str]

FORUM: Source = ("forum", 0)
WHISPER: Source = ("whisper", 0)
HIDDEN: Source = ("hidden", 0)
UNLISTED: Source = ("unlisted", 0)
DRAFT: Source = ("draft", 0)

_KINDS = {"forum", "whisper", "hidden", "unlisted", "draft", "category", "tag", "group", "filter"}
_ADMINS = Q(admin=True)
_STAFF = _ADMINS | Q(moderator=True)
_FOR_STAFF = {HIDDEN: "hidden posts", UNLISTED: "unlisted topics"}


@dataclass(frozen=True)
class Restriction:
    what: str
    # The members who may read it. None is everyone who is logged in.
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
    topics = _of_topic(None, listed=not guardian.is_staff, kind="draft" if guardian.access.sees_drafts else "regular")
    return flags | categories | topics


def sources_of_tags(guardian: Guardian, topic_ids: Iterable[int]) -> set[Source]:
    """`topic_ids` are of topics that the actor sees."""
    tags = guardian.shown_tags().filter(in_ids("topictag__topic_id", topic_ids))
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
    """Empty where anyone at all may read the sources. Sources of other kinds than those here restrict nothing."""
    known = {source for source in sources if source[0] in _KINDS}
    ids = {kind: sorted(int(key) for each, key in known if each == kind) for kind in ("category", "tag", "group")}
    forum = Forum.load()
    found = [Restriction(what, _STAFF) for source, what in _FOR_STAFF.items() if source in known]
    if DRAFT in known:
        readers = forum.draft_readers
        found.append(Restriction("drafts", _STAFF if readers is None else _topic_readers(readers, forum)))
    if WHISPER in known:
        whisperers = list(Group.objects.filter(whispers=True).values_list("id", flat=True))
        found.append(Restriction("whispers", _ADMINS | _in(whisperers)))
    found += _of_categories(ids["category"], forum)
    for tag in Tag.objects.filter(in_ids("id", ids["tag"]), readers__isnull=False):
        found.append(Restriction(f"the tag {quote(tag.name)}", _readers(tag.readers, forum, _ADMINS)))
    for group in Group.objects.filter(in_ids("id", ids["group"])).exclude(visibility="everyone"):
        by_visibility = {"logged_in": None, "members": _STAFF | _in([group.pk]), "staff": _STAFF}
        found.append(Restriction(f"the group {quote(group.name)}", by_visibility.get(group.visibility, _ADMINS)))
    found += filter(None, map(_of_filter, sorted(str(key) for kind, key in known if kind == "filter")))
    if FORUM in known and forum.requires_login:
        found.append(Restriction("a forum that requires a login", None))
    return found


def _in(group_ids: list[int]) -> Q:
    memberships = Membership.objects.filter(in_ids("group_id", group_ids), group__deleted=False)
    return Q(Exists(memberships.filter(member=OuterRef("pk"))))


def _readers(group_ids: object, forum: Forum, exempt: Q) -> Q | None:
    """The members whom a stored `readers` value lets in, with those who need no group."""
    listed = group_ids if isinstance(group_ids, list) else []
    return None if forum.logged_in_group in listed else exempt | _in(listed)


def _topic_readers(group_ids: object, forum: Forum) -> Q | None:
    return _readers(group_ids, forum, _ADMINS & Q(system=True) if forum.restricts_admins else _ADMINS)


def _of_categories(category_ids: list[int], forum: Forum) -> Iterator[Restriction]:
    rows = CategoryTree.load().by_id if category_ids else {}
    waiting, seen = list(category_ids), set(category_ids)
    while waiting:
        row = rows.get(waiting.pop())
        if row is None or row.deleted:
            yield Restriction("a category that has been removed", _topic_readers([], forum))
        elif row.readers is not None:
            yield Restriction(f"the category {quote(row.name)}", _topic_readers(row.readers, forum))
        if row and row.parent_id is not None and row.parent_id not in seen:
            seen.add(row.parent_id)
            waiting.append(row.parent_id)


def _of_filter(name: str) -> Restriction | None:
    """A filter says only whether one actor may use it. Beyond a mere login, it is taken to be for staff."""
    if registry.find_filter(name, Guardian()):
        return None
    if registry.find_filter(name, Guardian.for_username("logged_in")):
        return Restriction(f"the filter {name}", None)
    moderators = Member.objects.filter(moderator=True, deleted=False)
    allowed = (each.pk for each in moderators if each.is_suspended or registry.find_filter(name, Guardian(each)))
    return Restriction(f"the filter {name}", _ADMINS | in_ids("id", allowed))


def check_publishing(sources: Iterable[Source], destination: Iterable[Source]) -> None:
    if found := audience_gap(sources, destination):
        raise _too_wide(*found)


def audience_gap(sources: Iterable[Source], destination: Iterable[Source]) -> tuple[str, Restriction] | None:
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
        readers = Member.objects.filter(*groups, deleted=False)
        if outsider := readers.exclude(needed.members).order_by("id").first():
            return f"@{outsider} could read this", needed
    return None


def check_sending(sources: Iterable[Source]) -> None:
    for needed in restrictions(sources):
        raise _too_wide("This would leave the site", needed)


def _too_wide(audience: str, needed: Restriction) -> NodeError:
    return NodeError(
        f"{audience}, but the run has used {needed.what}, which is for a narrower audience. Read as anonymous or"
        " logged_in, choose a more private place, or set allow_wider_audience."
    )
