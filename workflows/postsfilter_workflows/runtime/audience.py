"""The audience check: nothing is published to someone who may not read what it was made from.

As a node reads, it records its sources: (kind, id) pairs such as ("category", 4) or ("whisper", 0). Just before a write
or send, the sources become restrictions, using the permissions and group memberships of that moment. These rules
restate the guardian's, and a test holds the two together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter.db import in_ids
from postsfilter.extensions import registry
from postsfilter.language import quote
from postsfilter.models import ANONYMOUS_GROUP, Forum, Group, Member, Membership, Post, Tag, Topic
from postsfilter.permissions import CategoryTree, Guardian
from postsfilter_workflows.errors import NodeError

Source = tuple[str, int | str]

FORUM: Source = ("forum", 0)
WHISPER: Source = ("whisper", 0)
HIDDEN: Source = ("hidden", 0)
UNLISTED: Source = ("unlisted", 0)
DRAFT: Source = ("draft", 0)
# What the change log knows beyond the posts as they are: earlier text, who acted, and plugins' values.
HISTORY: Source = ("history", 0)
# Changes to members, tags and categories, and the failures of runs.
ADMINISTRATION: Source = ("administration", 0)
# The columns that decide who may read a post, in the order of `sources_of_columns`'s arguments.
POST_COLUMNS = ("topic__category_id", "topic__listed", "topic__kind", "whisper", "hidden")

_ADMINS = Q(admin=True)
_STAFF = _ADMINS | Q(moderator=True)
_STAFF_ONLY = {HIDDEN: "hidden posts", UNLISTED: "unlisted topics", HISTORY: "the private details of a change"}


@dataclass(frozen=True)
class Restriction:
    description: str
    # The members who may read it. None means everyone who is logged in.
    members: Q | None
    # A category may admit those who are not logged in, and still not every member.
    admits_anonymous: bool = False


def sources_of_columns(
    category_id: int | None, listed: bool, kind: str, whisper: bool = False, hidden: bool = False
) -> set[Source]:
    flags = {FORUM: True, UNLISTED: not listed, DRAFT: kind == Topic.Kind.DRAFT, WHISPER: whisper, HIDDEN: hidden}
    sources = {source for source, applies in flags.items() if applies}
    return sources if category_id is None else sources | {("category", category_id)}


def sources_of_category(category_id: int | None) -> set[Source]:
    return sources_of_columns(category_id, listed=True, kind=Topic.Kind.REGULAR)


def sources_of_topic(topic: Topic) -> set[Source]:
    return sources_of_columns(topic.category_id, topic.listed, topic.kind)


def sources_of_post(post: Post) -> set[Source]:
    return sources_of_columns(post.topic.category_id, post.topic.listed, post.topic.kind, post.whisper, post.hidden)


def sources_of_posts(posts: QuerySet[Post]) -> set[Source]:
    rows = posts.order_by().values_list(*POST_COLUMNS).distinct()
    return {source for row in rows for source in sources_of_columns(*row)}


def readable_sources(guardian: Guardian) -> set[Source]:
    """Return every source that a post visible to this actor could have, without reading any post."""
    kind = Topic.Kind.DRAFT if guardian.access.sees_drafts else Topic.Kind.REGULAR
    sees_hidden = guardian.is_staff or guardian.member is not None
    sources = sources_of_columns(None, not guardian.is_staff, kind, guardian.access.sees_whispers, sees_hidden)
    return sources | {("category", category.id) for category in guardian.categories()}


def sources_of_tags(guardian: Guardian, topic_ids: Iterable[int]) -> set[Source]:
    """Return the sources for the tags that the actor sees on these topics. The actor must be able to see the topics."""
    tags = guardian.readable_tags().filter(in_ids("topictag__topic_id", topic_ids))
    return {("tag", tag_id) for tag_id in tags.values_list("id", flat=True).distinct()}


def may_read(guardian: Guardian, sources: Iterable[Source]) -> bool:
    """Whether this actor may read all of these sources. A superuser may read any."""
    access = guardian.access
    restrictions = [] if access.is_operator else get_restrictions(sources)
    if access.is_suspended or not access.is_logged_in:
        return all(restriction.admits_anonymous for restriction in restrictions)
    conditions = [restriction.members for restriction in restrictions if restriction.members is not None]
    return not conditions or bool(access.member and Member.objects.filter(*conditions, pk=access.member.pk).exists())


def check_publishing(sources: Iterable[Source], destination: Iterable[Source]) -> None:
    """A post may be written only if everyone who could read it may also read every one of its sources."""
    if gap := find_audience_gap(sources, destination):
        raise _audience_error(*gap)


def check_sending(sources: Iterable[Source]) -> None:
    """We cannot know who reads what leaves the site, so it may be made only from sources that anyone may read."""
    for restriction in get_restrictions(sources):
        if not restriction.admits_anonymous:
            raise _audience_error("This would leave the site", restriction)


def find_audience_gap(sources: Iterable[Source], destination: Iterable[Source]) -> tuple[str, Restriction] | None:
    """Find a reader of a post who may not read one of its sources, and return a phrase for them and the restriction.

    `destination` is the sources that the post itself would have. A suspended member counts as a reader, with the rights
    that they will have again, because a suspension ends by itself and the post stays.
    """
    on_destination = get_restrictions({FORUM, *destination})
    reader_conditions = [restriction.members for restriction in on_destination if restriction.members is not None]
    admits_anonymous = all(restriction.admits_anonymous for restriction in on_destination)
    for restriction in get_restrictions(sources):
        if not on_destination or (admits_anonymous and not restriction.admits_anonymous):
            return "Anyone could read this", restriction
        if restriction.members is None:
            continue
        if not reader_conditions:
            return "Anyone who logs in could read this", restriction
        readers = Member.objects.filter(*reader_conditions, deleted=False)
        if outsider := readers.exclude(restriction.members).order_by("id").first():
            return f"@{outsider} could read this", restriction
    return None


def _audience_error(audience: str, restriction: Restriction) -> NodeError:
    return NodeError(
        f"{audience}, but the run has used {restriction.description}, which is for a narrower audience. Read as"
        " anonymous or logged_in, choose a more private place, or set allow_wider_audience."
    )


def get_restrictions(sources: Iterable[Source]) -> list[Restriction]:
    """Return the restrictions that a reader of all these sources must pass. A source of an unknown kind adds none."""
    sources = set(sources)
    ids = {name: sorted(int(key) for kind, key in sources if kind == name) for name in ("category", "tag", "group")}
    forum = Forum.load()
    result = [Restriction(description, _STAFF) for source, description in _STAFF_ONLY.items() if source in sources]
    if ADMINISTRATION in sources:
        result.append(Restriction("a change that only admins see", _ADMINS))
    if DRAFT in sources:
        readers = forum.draft_readers
        result.append(Restriction("drafts", _STAFF if readers is None else _topic_readers(readers, forum)))
    if WHISPER in sources:
        whisper_groups = list(Group.objects.filter(whispers=True).values_list("id", flat=True))
        result.append(Restriction("whispers", _ADMINS | _in_groups(whisper_groups)))
    result += _category_restrictions(ids["category"], forum)
    for tag in Tag.objects.filter(in_ids("id", ids["tag"]), readers__isnull=False):
        result.append(Restriction(f"the tag {quote(tag.name)}", _readers(tag.readers, forum, _ADMINS)))
    for group in Group.objects.filter(in_ids("id", ids["group"])).exclude(visibility="everyone"):
        by_visibility = {"logged_in": None, "members": _STAFF | _in_groups([group.pk]), "staff": _STAFF}
        result.append(Restriction(f"the group {quote(group.name)}", by_visibility.get(group.visibility, _ADMINS)))
    result += filter(None, map(_filter_restriction, sorted(str(key) for kind, key in sources if kind == "filter")))
    if FORUM in sources and forum.requires_login:
        result.append(Restriction("a forum that requires a login", None))
    return result


def _in_groups(group_ids: list[int]) -> Q:
    memberships = Membership.objects.filter(in_ids("group_id", group_ids), group__deleted=False)
    return Q(Exists(memberships.filter(member=OuterRef("pk"))))


def _readers(stored_readers: object, forum: Forum, exempt: Q) -> Q | None:
    """A `readers` column admits the members of the groups that it lists, and the `exempt`, who need no group."""
    group_ids = stored_readers if isinstance(stored_readers, list) else []
    return None if forum.logged_in_group in group_ids else exempt | _in_groups(group_ids)


def _topic_readers(stored_readers: object, forum: Forum) -> Q | None:
    """Admins read topics without being in a group. On a forum that restricts admins, only a system admin does."""
    return _readers(stored_readers, forum, _ADMINS & Q(system=True) if forum.restricts_admins else _ADMINS)


def _category_restrictions(category_ids: list[int], forum: Forum) -> Iterator[Restriction]:
    """A reader needs access to a category and to each of its ancestors. A removed category admits no group."""
    categories = CategoryTree.load().by_id if category_ids else {}
    pending, seen = list(category_ids), set(category_ids)
    while pending:
        category = categories.get(pending.pop())
        if category is None or category.deleted:
            yield Restriction("a category that has been removed", _topic_readers([], forum))
        elif category.readers is not None:
            admits_anonymous = isinstance(category.readers, list) and ANONYMOUS_GROUP in category.readers
            members = _topic_readers(category.readers, forum)
            yield Restriction(f"the category {quote(category.name)}", members, admits_anonymous)
        if category and category.parent_id is not None and category.parent_id not in seen:
            seen.add(category.parent_id)
            pending.append(category.parent_id)


def _filter_restriction(name: str) -> Restriction | None:
    """A filter can only be asked about one actor at a time. If it needs more than a login, we assume it needs staff."""
    if registry.find_filter(name, Guardian()):
        return None
    if registry.find_filter(name, Guardian.for_username("logged_in")):
        return Restriction(f"the filter {name}", None)
    moderators = Member.objects.filter(moderator=True, deleted=False)
    ids = (member.pk for member in moderators if member.is_suspended or registry.find_filter(name, Guardian(member)))
    return Restriction(f"the filter {name}", _ADMINS | in_ids("id", ids))
