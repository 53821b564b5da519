"""Turning machina's grants and denials into lists of groups, which can only grant.

An audience is a Django group, or everyone who is logged in. A forum's readers are the audiences that it is granted to.
Where it is denied to some of an audience, a computed group stands in: the audience without its exceptions. A second
computed group holds the forum's remaining readers. So an audience is copied at most once, however many forums it reads.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.contrib.auth import get_user_model

from postsfilter.models import ANONYMOUS_GROUP
from postsfilter_machina.permissions import Person, ReadPermissions

# These ids lie above those of Django's groups. A computed group's id is its base plus its audience's or forum's id.
LOGGED_IN_GROUP = 2**36
_WITHOUT_EXCEPTIONS = 2**37
_REMAINING_READERS = 2**38


class Readers:
    """The groups that read each forum, as machina's tables are now. Users with equal rights are handled together."""

    def __init__(self) -> None:
        self._permissions = ReadPermissions()
        self._users = _find_users_by_person(self._permissions)
        self._audiences: dict[int, set[Person]] = defaultdict(set, {LOGGED_IN_GROUP: set(self._users)})
        for person in self._users:
            for group_id in person.group_ids:
                self._audiences[group_id].add(person)
        self._exceptions: dict[int, set[Person]] = defaultdict(set)
        self._remaining: dict[int | None, set[Person]] = {}
        self._readers: dict[int | None, list[int]] = {}
        self._assign_readers()

    def _assign_readers(self) -> None:
        # An audience's exceptions come from every forum, so those who remain are known only after a first pass.
        trimmed: dict[int | None, list[int]] = defaultdict(list)
        for forum_id in self._permissions.forum_ids:
            allowed = {person for person in self._users if self._permissions.may_read(person, forum_id)}
            self._remaining[forum_id] = remaining = set(allowed)
            self._readers[forum_id] = readers = []
            for audience in self._find_granted_audiences(forum_id):
                if denied := self._audiences[audience] - allowed:
                    self._exceptions[audience] |= denied
                    trimmed[forum_id].append(audience)
                else:
                    readers.append(audience)
                    remaining -= self._audiences[audience]
        for forum_id, readers in self._readers.items():
            for audience in trimmed[forum_id]:
                readers.append(_WITHOUT_EXCEPTIONS + audience)
                self._remaining[forum_id] -= self._audiences[audience] - self._exceptions[audience]
            if self._remaining[forum_id]:
                readers.append(_get_remaining_group_id(forum_id))
            if self._permissions.anonymous_may_read(forum_id):
                readers.append(ANONYMOUS_GROUP)

    def _find_granted_audiences(self, forum_id: int | None) -> list[int]:
        may_read = self._permissions.may_read
        if may_read(Person(), forum_id):
            return [LOGGED_IN_GROUP]
        return [pk for pk in self._permissions.group_ids if may_read(Person(group_ids=frozenset([pk])), forum_id)]

    def of_forum(self, forum_id: int) -> list[int]:
        return sorted(self._readers.get(forum_id, self._readers[None]))

    def computed_groups(self) -> Iterator[tuple[int, list[int]]]:
        """Yield the id of each computed group that some forum uses, with its users' ids."""
        for audience, exceptions in self._exceptions.items():
            if audience == LOGGED_IN_GROUP:
                everyone = get_user_model()._base_manager.values_list("pk", flat=True)
                user_ids = sorted(set(everyone).difference(self._get_user_ids(exceptions)))
            else:
                user_ids = self._get_user_ids(self._audiences[audience] - exceptions)
            yield _WITHOUT_EXCEPTIONS + audience, user_ids
        for forum_id, remaining in self._remaining.items():
            if remaining:
                yield _get_remaining_group_id(forum_id), self._get_user_ids(remaining)

    def _get_user_ids(self, people: Iterable[Person]) -> list[int]:
        return sorted(user_id for person in people for user_id in self._users[person])


def _get_remaining_group_id(forum_id: int | None) -> int:
    return _REMAINING_READERS + (-1 if forum_id is None else forum_id)


def _find_users_by_person(permissions: ReadPermissions) -> dict[Person, list[int]]:
    """Gather the users whom a row names, directly or through a group. All others have the rights of `Person()`."""
    group_ids: dict[int, list[int]] = defaultdict(list, {user_id: [] for user_id in permissions.user_ids})
    members = get_user_model()._base_manager.filter(groups__in=permissions.group_ids)
    for user_id, group_id in members.values_list("pk", "groups"):
        group_ids[user_id].append(group_id)
    users = defaultdict(list)
    for user_id, own_groups in group_ids.items():
        users[Person(user_id if user_id in permissions.user_ids else None, frozenset(own_groups))].append(user_id)
    return users
