"""Who sees what: the rules, worked out for one actor at one moment. Use them through `Guardian`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q

from postsfilter.categories import CategoryRow, CategoryTree
from postsfilter.exclusions import excluded_ids
from postsfilter.models import Forum, Group, Member, Membership, Tag, Topic
from postsfilter.sql import among, never
from postsfilter.statements import Template, columns

_MEMBERS = Template(lambda: Member.objects.filter(deleted=False).order_by("id").values_list(*columns(Member)))
_GROUPS = Template(lambda: Membership.objects.filter(group__deleted=False).values_list("group_id", "group__whispers"))
_RESTRICTED_TAGS = Template(lambda: Tag.objects.filter(readers__isnull=False).values_list("id", "readers"))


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
        return Forum.load()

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
    def is_admin(self) -> bool:
        is_superuser = self._has_login and getattr(self.identity.user, "is_superuser", False)
        return bool(is_superuser or self.identity.built_in == "system" or (self.member and self.member.admin))

    @property
    def is_staff(self) -> bool:
        return self.is_admin or bool(self.member and self.member.moderator)

    @property
    def is_locked_out(self) -> bool:
        return not self.is_logged_in and self.forum.login_required

    @cached_property
    def _whispers_by_group(self) -> dict[int, bool]:
        if self.member is None:
            return {}
        return dict(_GROUPS.rows(Q(member_id=self.member.pk)))

    @property
    def sees_whispers(self) -> bool:
        return self.is_admin or any(self._whispers_by_group.values())

    def is_among(self, group_ids: object) -> bool:
        """Whether a `readers` or `writers` value lets the actor in. Anything but None or a list is private."""
        if group_ids is None or self.is_admin:
            return True
        return isinstance(group_ids, list) and any(own in group_ids for own in self._whispers_by_group)

    @cached_property
    def categories(self) -> CategoryTree:
        everything = CategoryTree.load()
        excluded = excluded_ids(everything)

        def readable(row: CategoryRow) -> bool:
            return row.id not in excluded and self.is_among([] if row.deleted else row.readers)

        return CategoryTree([]) if self.is_locked_out else everything.pruned(readable)

    @cached_property
    def hidden_tag_ids(self) -> set[int]:
        if self.is_admin:
            return set()
        return {tag_id for tag_id, readers in _RESTRICTED_TAGS.rows() if not self.is_among(readers)}

    def topic_rule(self) -> Q:
        if self.is_locked_out:
            return never()
        rule = Q(deleted=False) & (Q(category__isnull=True) | among("category_id", self.categories.by_id))
        if self.is_staff:
            return rule & Q(kind__in=[Topic.Kind.REGULAR, Topic.Kind.DRAFT])
        return rule & Q(kind=Topic.Kind.REGULAR, listed=True)

    def post_rule(self) -> Q:
        """What a post of a visible topic must meet."""
        rule = Q(deleted=False)
        if not self.sees_whispers:
            rule &= Q(whisper=False)
        if not self.is_staff:
            rule &= Q(hidden=False) | Q(author_id=self.member.pk) if self.member else Q(hidden=False)
        return rule

    def tag_rule(self) -> Q:
        return never() if self.is_locked_out else Q(deleted=False) & ~among("id", self.hidden_tag_ids)

    def member_rule(self) -> Q:
        return never() if self.is_locked_out else Q(deleted=False)

    def group_rule(self) -> Q:
        if self.is_locked_out:
            return never()
        levels = Group.Visibility
        allowed = [levels.EVERYONE]
        allowed += [levels.LOGGED_IN] * self.is_logged_in
        allowed += [levels.MEMBERS, levels.STAFF] * self.is_staff
        allowed += [levels.ADMINS] * self.is_admin
        own = Q(visibility=levels.MEMBERS) & among("id", self._whispers_by_group)
        return Q(deleted=False) & (Q(visibility__in=allowed) | own)

    def saved_filter_rule(self) -> Q:
        if self.is_locked_out:
            return never()
        return Q(shared=True) | Q(owner=self.member) if self.member else Q(shared=True)
