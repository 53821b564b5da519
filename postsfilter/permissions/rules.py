"""The permission rules: who sees which topics, posts, tags and groups. Use them through `Guardian`."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.functional import cached_property

from postsfilter.db.compiled import CompiledStatement, Sql, column_equals, column_names, compile_recurring_q
from postsfilter.db.expressions import in_ids, match_nothing
from postsfilter.db.internals import instance_builder
from postsfilter.models import (
    ANONYMOUS_GROUP,
    FIRST_LOCAL_ID,
    Forum,
    ForumLogin,
    Group,
    Member,
    Membership,
    Post,
    Tag,
    Topic,
    TopicTag,
)
from postsfilter.permissions.categories import CategoryRow, CategoryTree
from postsfilter.permissions.exclusions import excluded_ids

_FORUM_COLUMNS, _MEMBER_COLUMNS = column_names(Forum), column_names(Member)
_FORUM = CompiledStatement(lambda: Forum.objects.values_list(*_FORUM_COLUMNS))
_MEMBERS = CompiledStatement(lambda: Member.objects.filter(deleted=False).order_by("id").values_list(*_MEMBER_COLUMNS))
_GROUPS = CompiledStatement(
    lambda: Membership.objects.filter(group__deleted=False).values_list("group_id", "group__whispers")
)
_FORUM_LOGINS = CompiledStatement(lambda: ForumLogin.objects.values_list("id"))
_RESTRICTED_TAGS = CompiledStatement(lambda: Tag.objects.filter(readers__isnull=False).values_list("id", "readers"))


@dataclass(frozen=True)
class Identity:
    """Who is asking: a Django user, a member, or a built-in actor. It holds no permission."""

    user: Any = None
    member_id: int | None = None
    built_in: str | None = None


@dataclass(eq=False)
class Access:
    """One actor's permissions. Each fact is read from the database at its first use, and then cached."""

    identity: Identity

    @cached_property
    def forum(self) -> Forum:
        rows = _FORUM.rows(column_equals(Forum, "id", Forum.ID))
        return instance_builder(Forum, _FORUM.database, _FORUM_COLUMNS)(rows[0]) if rows else Forum(pk=Forum.ID)

    @cached_property
    def member(self) -> Member | None:
        test: Q | Sql
        if self.identity.built_in == "system":
            test = Q(system=True)
        elif self.identity.member_id is not None:
            test = column_equals(Member, "id", self.identity.member_id)
        elif self._has_login:
            test = Q(user=self.identity.user)
        else:
            return None
        rows = _MEMBERS.rows(test, limit=1)
        return instance_builder(Member, _MEMBERS.database, _MEMBER_COLUMNS)(rows[0]) if rows else None

    @property
    def _has_login(self) -> bool:
        user = self.identity.user
        return bool(user is not None and user.is_authenticated and getattr(user, "is_active", True))

    @property
    def is_logged_in(self) -> bool:
        return self._has_login or self.identity.built_in in ("system", "logged_in") or self.member is not None

    @property
    def is_operator(self) -> bool:
        """A superuser and `system` get their rights from this site, so no setting of the forum takes them away."""
        is_superuser = self._has_login and getattr(self.identity.user, "is_superuser", False)
        return bool(is_superuser or self.identity.built_in == "system")

    @cached_property
    def is_suspended(self) -> bool:
        """A suspended member reads as an anonymous visitor does, and may write nothing."""
        return not self.is_operator and (bool(self.member and self.member.is_suspended) or self._has_left_forum)

    @property
    def _has_left_forum(self) -> bool:
        """Whether the login came through the forum, and its member has since been deleted, unlinked or replaced."""
        if not self._has_login or (self.member is not None and self.member.pk < FIRST_LOCAL_ID):
            return False
        return bool(_FORUM_LOGINS.rows(Q(user=self.identity.user)))

    @property
    def _counts_as_logged_in(self) -> bool:
        return self.is_logged_in and not self.is_suspended

    @property
    def _active_member(self) -> Member | None:
        return None if self.is_suspended else self.member

    @property
    def is_admin(self) -> bool:
        return self.is_operator or bool(self._active_member and self._active_member.admin)

    @property
    def is_staff(self) -> bool:
        return self.is_admin or bool(self._active_member and self._active_member.moderator)

    @property
    def is_locked_out(self) -> bool:
        """On a forum that requires login, anonymous visitors and suspended members see nothing at all."""
        return not self._counts_as_logged_in and self.forum.requires_login

    @cached_property
    def _own_groups(self) -> dict[int, bool]:
        """The ids of the actor's groups, each with whether that group may read whispers."""
        member = self._active_member
        return dict(_GROUPS.rows(column_equals(Membership, "member_id", member.pk))) if member else {}

    @cached_property
    def _group_ids(self) -> set[int]:
        implied = self.forum.logged_in_group if self._counts_as_logged_in else ANONYMOUS_GROUP
        return set(self._own_groups) if implied is None else {*self._own_groups, implied}

    @property
    def sees_whispers(self) -> bool:
        return self.is_admin or any(self._own_groups.values())

    @property
    def sees_drafts(self) -> bool:
        readers = self.forum.draft_readers
        return self.is_staff if readers is None else self._may_read_topics(readers)

    def is_admin_or_in_groups(self, group_ids: object) -> bool:
        """Whether a tag's `readers` or a category's `writers` admit the actor. They always admit an admin."""
        return self.is_admin or self._is_in_groups(group_ids)

    def _may_read_topics(self, readers: object) -> bool:
        """Admins may read every category and draft, unless the forum restricts them to their groups' rights."""
        if readers is None:
            return True
        is_exempt = self.is_operator or not self.forum.restricts_admins or bool(self.member and self.member.system)
        return (self.is_admin and is_exempt) or self._is_in_groups(readers)

    def _is_in_groups(self, group_ids: object) -> bool:
        """None admits everyone, and a list admits the members of those groups. A malformed value admits nobody."""
        return group_ids is None or (isinstance(group_ids, list) and any(own in group_ids for own in self._group_ids))

    @cached_property
    def categories(self) -> CategoryTree:
        """A category is visible if the actor may read it and all its ancestors, and none of them is excluded."""
        tree = CategoryTree.load()
        excluded = excluded_ids(tree)

        def is_readable(row: CategoryRow) -> bool:
            return row.id not in excluded and self._may_read_topics([] if row.deleted else row.readers)

        return CategoryTree([]) if self.is_locked_out else tree.pruned(is_readable)

    @cached_property
    def _restricted_tags(self) -> dict[int, Any]:
        """The `readers` of the tags that have any, by id. No tag restricts an admin."""
        return {} if self.is_admin else dict(_RESTRICTED_TAGS.rows())

    @cached_property
    def hidden_tag_ids(self) -> set[int]:
        return {tag_id for tag_id, readers in self._restricted_tags.items() if not self.is_admin_or_in_groups(readers)}

    def reading_rights(self) -> tuple[object, ...]:
        """Everything about the actor that decides which posts and tags they see. It holds nothing that is hidden from
        them, so that comparing it over time reveals nothing."""
        tag_grants = [
            (tag_id, group_id)
            for tag_id, readers in self._restricted_tags.items()
            if tag_id not in self.hidden_tag_ids
            for group_id in self._group_ids
            if group_id in (readers or ())
        ]
        return (
            self.member and self.member.pk,
            self.is_suspended,
            self.is_locked_out,
            self.is_admin,
            self.is_staff,
            self.sees_whispers,
            self.sees_drafts,
            sorted(self.categories.by_id),
            sorted(tag_grants),
        )

    def topic_rule(self) -> Q:
        """Nobody sees a deleted topic. Any other is visible to its audience."""
        return match_nothing() if self.is_locked_out else Q(deleted=False) & self.topic_audience_rule()

    def topic_audience_rule(self) -> Q:
        """A topic must be in a visible category, or in none. Only staff see unlisted topics, only those who may read
        drafts see a draft, and nobody sees a private message."""
        rule = Q(category__isnull=True) | in_ids("category_id", self.categories.by_id)
        rule &= Q(kind__in=[Topic.Kind.REGULAR, Topic.Kind.DRAFT]) if self.sees_drafts else Q(kind=Topic.Kind.REGULAR)
        return rule if self.is_staff else rule & Q(listed=True)

    def post_rule(self) -> Q:
        """Within a visible topic, nobody sees a deleted post. Any other is visible to its audience."""
        return Q(deleted=False) & self.post_audience_rule()

    def post_audience_rule(self) -> Q:
        """Only admins and the groups that may read whispers see a whisper, and only staff and its author see a hidden
        post."""
        rule = Q()
        if not self.sees_whispers:
            rule &= Q(whisper=False)
        if not self.is_staff:
            member = self._active_member
            rule &= Q(hidden=False) | Q(author_id=member.pk) if member else Q(hidden=False)
        return rule

    @cached_property
    def compiled_rules(self) -> tuple[Sql, Sql]:
        """`post_rule` and `topic_rule` as SQL."""
        return compile_recurring_q(Post, self.post_rule()), compile_recurring_q(Topic, self.topic_rule())

    def readable_tag_rule(self) -> Q:
        """On a visible topic, the actor sees each tag that is not deleted or restricted to other groups."""
        return match_nothing() if self.is_locked_out else Q(deleted=False) & ~in_ids("id", self.hidden_tag_ids)

    def tag_rule(self) -> Q:
        """A tag's name says what its topics are about, so only admins know of one that no visible topic carries."""
        rule = self.readable_tag_rule()
        return rule if self.is_admin else rule & _is_on_topic(self.topic_rule())

    def usable_tag_rule(self) -> Q:
        """An admin may apply any tag. Others may apply a readable tag that is on a topic which they see, or saw before
        its deletion, and an unused one unless it is limited to categories that they cannot see."""
        if self.is_admin:
            return self.readable_tag_rule()
        limited = Tag.objects.filter(categories__isnull=False).values_list("id", "categories")
        elsewhere = [tag_id for tag_id, ids in limited if self.categories.by_id.keys().isdisjoint(ids or ())]
        unused = ~_is_on_topic(Q()) & ~in_ids("id", elsewhere)
        return self.readable_tag_rule() & (_is_on_topic(self.topic_audience_rule()) | unused)

    def member_rule(self) -> Q:
        return match_nothing() if self.is_locked_out else Q(deleted=False)

    def group_rule(self) -> Q:
        """A group is visible to those whom its visibility names. Staff also see the groups that are for members."""
        if self.is_locked_out:
            return match_nothing()
        allowed = [Group.Visibility.EVERYONE]
        if self._counts_as_logged_in:
            allowed.append(Group.Visibility.LOGGED_IN)
        if self.is_staff:
            allowed += [Group.Visibility.MEMBERS, Group.Visibility.STAFF]
        if self.is_admin:
            allowed.append(Group.Visibility.ADMINS)
        own = Q(visibility=Group.Visibility.MEMBERS) & in_ids("id", self._own_groups)
        return Q(deleted=False) & (Q(visibility__in=allowed) | own)

    def saved_filter_rule(self) -> Q:
        """A saved filter that is not shared is visible only to its owner, not even to admins."""
        if self.is_locked_out:
            return match_nothing()
        return Q(shared=True) | Q(owner=self.member) if self.member else Q(shared=True)


@lru_cache(maxsize=256)
def _is_on_topic(topic_rule: Q) -> Q:
    topic = Topic.objects.filter(topic_rule, pk=OuterRef("topic_id"))
    return Q(Exists(TopicTag.objects.filter(Exists(topic), tag=OuterRef("pk"))))
