"""Who sees what: the rules, worked out for one actor at one moment. Use them through `Guardian`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.compiled import CompiledStatement, columns
from postsfilter.db.expressions import in_ids, match_nothing
from postsfilter.models import Forum, Group, Member, Membership, Tag, Topic, TopicTag
from postsfilter.permissions.categories import CategoryRow, CategoryTree
from postsfilter.permissions.exclusions import excluded_ids

_FORUM = CompiledStatement(lambda: Forum.objects.values_list(*columns(Forum)))
_MEMBERS = CompiledStatement(lambda: Member.objects.filter(deleted=False).order_by("id").values_list(*columns(Member)))
_GROUPS = CompiledStatement(
    lambda: Membership.objects.filter(group__deleted=False).values_list("group_id", "group__whispers")
)
_RESTRICTED_TAGS = CompiledStatement(lambda: Tag.objects.filter(readers__isnull=False).values_list("id", "readers"))


@dataclass(frozen=True)
class Identity:
    """Who is asking: a Django user, a member, or a built-in actor. It holds no permission."""

    user: Any = None
    member_id: int | None = None
    built_in: str | None = None


class Access:
    def __init__(self, identity: Identity) -> None:
        self.identity = identity

    @cached_property
    def forum(self) -> Forum:
        rows = _FORUM.rows(Q(pk=Forum.ID))
        return Forum.from_db(_FORUM.database, columns(Forum), rows[0]) if rows else Forum(pk=Forum.ID)

    @cached_property
    def member(self) -> Member | None:
        if self.identity.built_in == "system":
            test = Q(system=True)
        elif self.identity.member_id is not None:
            test = Q(pk=self.identity.member_id)
        elif self._has_login:
            test = Q(user=self.identity.user)
        else:
            return None
        rows = _MEMBERS.rows(test, limit=1)
        return Member.from_db(_MEMBERS.database, columns(Member), rows[0]) if rows else None

    @property
    def _has_login(self) -> bool:
        user = self.identity.user
        return bool(user is not None and user.is_authenticated and getattr(user, "is_active", True))

    @property
    def is_logged_in(self) -> bool:
        return self._has_login or self.identity.built_in in ("system", "logged_in") or self.member is not None

    @property
    def _is_operator(self) -> bool:
        """A superuser and system have their rights from this site, so nothing on the forum takes them away."""
        is_superuser = self._has_login and getattr(self.identity.user, "is_superuser", False)
        return bool(is_superuser or self.identity.built_in == "system")

    @cached_property
    def is_suspended(self) -> bool:
        """Such an actor reads as an anonymous visitor does, and writes nothing."""
        return not self._is_operator and self.member is not None and self.member.is_suspended

    @property
    def _counts_as_logged_in(self) -> bool:
        return self.is_logged_in and not self.is_suspended

    @property
    def _member_with_rights(self) -> Member | None:
        return None if self.is_suspended else self.member

    @property
    def is_admin(self) -> bool:
        return self._is_operator or bool(self._member_with_rights and self._member_with_rights.admin)

    @property
    def is_staff(self) -> bool:
        return self.is_admin or bool(self._member_with_rights and self._member_with_rights.moderator)

    @property
    def is_locked_out(self) -> bool:
        return not self._counts_as_logged_in and self.forum.requires_login

    @cached_property
    def _whispers_by_group(self) -> dict[int, bool]:
        member = self._member_with_rights
        return dict(_GROUPS.rows(Q(member_id=member.pk))) if member else {}

    @cached_property
    def _group_ids(self) -> set[int]:
        implied = self.forum.logged_in_group if self._counts_as_logged_in else None
        return set(self._whispers_by_group) if implied is None else {*self._whispers_by_group, implied}

    @property
    def sees_whispers(self) -> bool:
        return self.is_admin or any(self._whispers_by_group.values())

    @property
    def sees_drafts(self) -> bool:
        readers = self.forum.draft_readers
        return self.is_staff if readers is None else self._reads_topics_for(readers)

    def is_among(self, group_ids: object) -> bool:
        """Whether a tag's `readers` or a category's `writers` let the actor in."""
        return self.is_admin or self._is_in(group_ids)

    def _reads_topics_for(self, readers: object) -> bool:
        """As `is_among`, for the readers of a category or of drafts, to which a forum may hold its admins too."""
        is_exempt = self._is_operator or not self.forum.restricts_admins or bool(self.member and self.member.system)
        return (self.is_admin and is_exempt) or self._is_in(readers)

    def _is_in(self, group_ids: object) -> bool:
        """None is everyone. Anything else that is not a list is private."""
        return group_ids is None or (isinstance(group_ids, list) and any(own in group_ids for own in self._group_ids))

    @cached_property
    def categories(self) -> CategoryTree:
        everything = CategoryTree.load()
        excluded = excluded_ids(everything)

        def readable(row: CategoryRow) -> bool:
            return row.id not in excluded and self._reads_topics_for([] if row.deleted else row.readers)

        return CategoryTree([]) if self.is_locked_out else everything.pruned(readable)

    @cached_property
    def hidden_tag_ids(self) -> set[int]:
        if self.is_admin:
            return set()
        return {tag_id for tag_id, readers in _RESTRICTED_TAGS.rows() if not self.is_among(readers)}

    def topic_rule(self) -> Q:
        return match_nothing() if self.is_locked_out else Q(deleted=False) & self._topic_audience_rule()

    def _topic_audience_rule(self) -> Q:
        rule = Q(category__isnull=True) | in_ids("category_id", self.categories.by_id)
        rule &= Q(kind__in=[Topic.Kind.REGULAR, Topic.Kind.DRAFT]) if self.sees_drafts else Q(kind=Topic.Kind.REGULAR)
        return rule if self.is_staff else rule & Q(listed=True)

    def post_rule(self) -> Q:
        """What a post of a visible topic must meet."""
        rule = Q(deleted=False)
        if not self.sees_whispers:
            rule &= Q(whisper=False)
        if not self.is_staff:
            member = self._member_with_rights
            rule &= Q(hidden=False) | Q(author_id=member.pk) if member else Q(hidden=False)
        return rule

    def shown_tag_rule(self) -> Q:
        """What a tag of a visible topic must meet."""
        return match_nothing() if self.is_locked_out else Q(deleted=False) & ~in_ids("id", self.hidden_tag_ids)

    def tag_rule(self) -> Q:
        """A tag's name says what its topics are about, so only admins know of one that no visible topic carries."""
        return self.shown_tag_rule() if self.is_admin else self.shown_tag_rule() & _carried_by(self.topic_rule())

    def usable_tag_rule(self) -> Q:
        """Tags of topics that the actor sees or saw until their deletion, and unused ones not meant for elsewhere."""
        if self.is_admin:
            return self.shown_tag_rule()
        limited = Tag.objects.filter(categories__isnull=False).values_list("id", "categories")
        elsewhere = [tag_id for tag_id, ids in limited if self.categories.by_id.keys().isdisjoint(ids or ())]
        unused = ~_carried_by(Q()) & ~in_ids("id", elsewhere)
        return self.shown_tag_rule() & (_carried_by(self._topic_audience_rule()) | unused)

    def member_rule(self) -> Q:
        return match_nothing() if self.is_locked_out else Q(deleted=False)

    def group_rule(self) -> Q:
        if self.is_locked_out:
            return match_nothing()
        levels = Group.Visibility
        allowed = [levels.EVERYONE]
        allowed += [levels.LOGGED_IN] if self._counts_as_logged_in else []
        allowed += [levels.MEMBERS, levels.STAFF] if self.is_staff else []
        allowed += [levels.ADMINS] if self.is_admin else []
        own = Q(visibility=levels.MEMBERS) & in_ids("id", self._whispers_by_group)
        return Q(deleted=False) & (Q(visibility__in=allowed) | own)

    def saved_filter_rule(self) -> Q:
        if self.is_locked_out:
            return match_nothing()
        return Q(shared=True) | Q(owner=self.member) if self.member else Q(shared=True)


def _carried_by(topic_rule: Q) -> Q:
    topic = Topic.objects.filter(topic_rule, pk=OuterRef("topic_id"))
    return Q(Exists(TopicTag.objects.filter(Exists(topic), tag=OuterRef("pk"))))
