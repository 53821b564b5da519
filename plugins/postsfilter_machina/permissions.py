"""machina's rule for `can_read_forum`, worked out in memory.

machina's own handler runs two queries for each user and forum, which is too slow for a whole site. The tests hold this
rule and that handler together.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import metadata
from typing import NamedTuple

from django.db.models import Q
from machina.conf import settings as machina_settings
from machina.core.db.models import get_model
from machina.core.loading import get_class

_READ = "can_read_forum"
_TESTED_SERIES = "1.3."
# The methods through which machina decides who reads a forum, by the module and class that a project may override.
_DECIDING_METHODS = {
    ("checker", "ForumPermissionChecker"): ["has_perm", "get_perms", "get_perms_for_forumlist"],
    ("handler", "PermissionHandler"): [
        "can_read_forum",
        "get_readable_forums",
        "_get_checker",
        "_get_forums_for_user",
        "_perform_basic_permission_check",
    ],
    ("viewmixins", "PermissionRequiredMixin"): ["check_permissions", "perform_permissions_check"],
}

# Whom a row names: a user's or group's id, or one of the markers below.
_Holder = int | str | None
_ANONYMOUS, _AUTHENTICATED = "anonymous", "authenticated"
# machina takes a row that names both a user and all authenticated users as each user's own.
_EACH_USER = "each user"


class Person(NamedTuple):
    """All that the rule depends on in a logged-in user. `user_id` is None for a user whom no row names."""

    user_id: int | None = None
    group_ids: frozenset[int] = frozenset()


@dataclass
class _Rows:
    """The holders to whom reading is granted and denied, in one forum or globally."""

    granted: set[_Holder] = field(default_factory=set)
    denied: set[_Holder] = field(default_factory=set)

    def add(self, holders: Iterable[_Holder], has_perm: bool) -> None:
        (self.granted if has_perm else self.denied).update(holders)

    def grant(self, holders: Iterable[_Holder]) -> bool:
        return not self.granted.isdisjoint(holders)

    def deny(self, holders: Iterable[_Holder]) -> bool:
        return not self.denied.isdisjoint(holders)


class ReadPermissions:
    """machina's permission tables as they are now. A forum id of None stands for any forum without rows of its own."""

    def __init__(self) -> None:
        self._reads_by_default = _READ in machina_settings.DEFAULT_AUTHENTICATED_USER_FORUM_PERMISSIONS
        self._global_users, self._global_groups = _Rows(), _Rows()
        self._users: dict[int | None, _Rows] = defaultdict(_Rows)
        self._groups: dict[int | None, _Rows] = defaultdict(_Rows)
        self._without_defaults: set[_Holder] = set()
        # The users and groups that the rule tells apart from others.
        self.user_ids: set[int] = set()
        self.group_ids: set[int] = set()
        self._load_user_rows()
        self._load_group_rows()
        self.forum_ids = {None, *self._users, *self._groups}

    def _load_user_rows(self) -> None:
        relevant = Q(permission__codename=_READ)
        if self._reads_by_default:
            relevant |= Q(forum=None, has_perm=True)
        rows = get_model("forum_permission", "UserForumPermission").objects.filter(relevant)
        columns = ("permission__codename", "forum", "has_perm", "user", "anonymous_user", "authenticated_user")
        for codename, forum_id, has_perm, user_id, is_anonymous, is_authenticated in rows.values_list(*columns):
            applies = {
                user_id: user_id is not None,
                _ANONYMOUS: is_anonymous,
                _AUTHENTICATED: is_authenticated,
                _EACH_USER: is_authenticated and user_id is not None,
            }
            holders = [holder for holder in applies if applies[holder]]
            if user_id is not None:
                self.user_ids.add(user_id)
            if codename == _READ:
                (self._global_users if forum_id is None else self._users[forum_id]).add(holders, has_perm)
            # A global grant of any permission to a user replaces all the default ones.
            if forum_id is None and has_perm:
                self._without_defaults.update(holders)

    def _load_group_rows(self) -> None:
        rows = get_model("forum_permission", "GroupForumPermission").objects.filter(permission__codename=_READ)
        for forum_id, has_perm, group_id in rows.values_list("forum", "has_perm", "group"):
            self.group_ids.add(group_id)
            (self._global_groups if forum_id is None else self._groups[forum_id]).add([group_id], has_perm)

    def anonymous_may_read(self, forum_id: int | None) -> bool:
        users, own = self._users[forum_id], [_ANONYMOUS]
        return users.grant(own) or (self._global_users.grant(own) and not users.deny(own))

    def may_read(self, person: Person, forum_id: int | None) -> bool:
        users, groups = self._users[forum_id], self._groups[forum_id]
        own, own_groups, everyone = (person.user_id, _EACH_USER), person.group_ids, (_AUTHENTICATED,)
        if users.grant(own):
            return True
        if users.deny(own):
            return False
        if groups.grant(own_groups):
            return True
        has_default = self._reads_by_default and self._without_defaults.isdisjoint(own)
        # In machina, a user's global grant and the default both outrank a group's denial, even one in this forum.
        if (has_default or self._global_users.grant(own)) and not users.deny(everyone):
            return True
        if groups.deny(own_groups):
            return False
        if users.grant(everyone):
            return True
        if self._global_users.deny(own):
            return False
        if self._global_groups.grant(own_groups):
            return True
        is_denied = users.deny(everyone) or self._global_groups.deny(own_groups)
        return self._global_users.grant(everyone) and not is_denied


def find_unknown_rule() -> str | None:
    """Name what may make this project's machina decide otherwise than `ReadPermissions` does, if anything."""
    version = metadata.version("django-machina")
    if not version.startswith(_TESTED_SERIES):
        return f"django-machina is at {version}, not {_TESTED_SERIES}x"
    for (module, class_name), methods in _DECIDING_METHODS.items():
        in_use = get_class(f"forum_permission.{module}", class_name)
        for method in methods:
            if getattr(in_use, method).__module__ != f"machina.apps.forum_permission.{module}":
                return f"this project overrides {class_name}.{method}"
    return None
