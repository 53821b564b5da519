"""A dump's users and authors as members. The licence asks that every author be credited."""

import hashlib
import re
from collections.abc import Container

from postsfilter.language.names import fold
from postsfilter.sources import records
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Row, Tables

_FIRST_DERIVED_ID = 2**39


def derived_id(name: str, taken: Container[int] = ()) -> int:
    """From the name, so that it is the same in every export; above listed ids and below local ones."""
    offset = int.from_bytes(hashlib.sha256(name.encode()).digest()[:5]) % _FIRST_DERIVED_ID
    while _FIRST_DERIVED_ID + offset in taken:
        offset = (offset + 1) % _FIRST_DERIVED_ID
    return _FIRST_DERIVED_ID + offset


class Authors:
    def __init__(self) -> None:
        # For each owner's id, the name that their posts credit, if any.
        self._owners: dict[int, str] = {}
        # The posts of a deleted account, and those moved from another site, have a name but no id.
        self._credited: set[str] = set()
        self._ids_by_credit: dict[str, int] = {}

    def take(self, post: Row) -> None:
        owner, credit = post.integer("OwnerUserId"), _credit(post)
        if owner is not None:
            self._owners[owner] = self._owners.get(owner) or credit
        elif credit:
            self._credited.add(credit)

    def id_of(self, post: Row) -> int | None:
        """Call this after `stage`."""
        owner = post.integer("OwnerUserId")
        return self._ids_by_credit.get(_credit(post)) if owner is None else owner

    def stage(self, tables: Tables, staging: Staging) -> None:
        users = {row.id("Id"): row.text("DisplayName") or "" for row in tables.rows("users")}
        absent = {owner: credit for owner, credit in self._owners.items() if owner not in users}
        staging.summary.note("authors with no user row, named userID", sum(not credit for credit in absent.values()))
        names = absent | users
        for credit in sorted(self._credited):
            self._ids_by_credit[credit] = derived_id(credit, taken=names)
            names[self._ids_by_credit[credit]] = credit
        taken: set[str] = set()
        # A name that only posts give never takes a username from a user.
        for user_id in sorted(names, key=lambda each: (each not in users and bool(names[each]), each)):
            username = re.sub(r"\s+", "_", names[user_id].strip()) or f"user{user_id}"
            while fold(username) in taken:
                username += f"-{user_id}"
            taken.add(fold(username))
            fields = {"id": user_id, "username": username, "name": names[user_id]}
            staging.add(records.MemberRecord, fields, f"user {user_id}")


def _credit(post: Row) -> str:
    return (post.text("OwnerDisplayName") or "").strip()
