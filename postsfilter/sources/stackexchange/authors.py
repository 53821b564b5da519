"""Converts a dump's users and authors to members. The licence asks that every author be credited."""

import hashlib
import re
from collections.abc import Container

from postsfilter.language.names import fold
from postsfilter.sources import records
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Row, Tables

_FIRST_DERIVED_ID = 2**39


def derived_id(name: str, taken: Container[int] = ()) -> int:
    """Hash a name to an id that is the same in every export. It is above the dump's own ids and below local ones."""
    offset = int.from_bytes(hashlib.sha256(name.encode()).digest()[:5]) % _FIRST_DERIVED_ID
    while _FIRST_DERIVED_ID + offset in taken:
        offset = (offset + 1) % _FIRST_DERIVED_ID
    return _FIRST_DERIVED_ID + offset


class Authors:
    def __init__(self) -> None:
        # The display name, if any, that each owner's posts give.
        self._owner_names: dict[int, str] = {}
        # The posts of a deleted account, and those moved from another site, have a name but no id.
        self._names_without_id: set[str] = set()
        self._ids_by_name: dict[str, int] = {}

    def collect(self, post: Row) -> None:
        owner, display_name = post.integer("OwnerUserId"), _display_name(post)
        if owner is not None:
            self._owner_names[owner] = self._owner_names.get(owner) or display_name
        elif display_name:
            self._names_without_id.add(display_name)

    def get_id(self, post: Row) -> int | None:
        """Return the member id of a post's author. `stage` must have run."""
        owner = post.integer("OwnerUserId")
        return self._ids_by_name.get(_display_name(post)) if owner is None else owner

    def stage(self, tables: Tables, staging: Staging) -> None:
        users = {row.id("Id"): row.text("DisplayName") or "" for row in tables.rows("users")}
        absent = {owner: name for owner, name in self._owner_names.items() if owner not in users}
        staging.summary.note("authors with no user row, named userID", list(absent.values()).count(""))
        names = absent | users
        for display_name in sorted(self._names_without_id):
            self._ids_by_name[display_name] = derived_id(display_name, taken=names)
            names[self._ids_by_name[display_name]] = display_name
        taken: set[str] = set()
        # Names that come only from posts go last, so that they never take a username from a user.
        for user_id in sorted(names, key=lambda user_id: (user_id not in users and bool(names[user_id]), user_id)):
            username = re.sub(r"\s+", "_", names[user_id].strip()) or f"user{user_id}"
            while fold(username) in taken:
                username += f"-{user_id}"
            taken.add(fold(username))
            fields = {"id": user_id, "username": username, "name": names[user_id]}
            staging.add(records.MemberRecord, fields, f"user {user_id}")


def _display_name(post: Row) -> str:
    return (post.text("OwnerDisplayName") or "").strip()
