"""Reads Discourse's site settings. A setting has a row only if an admin has changed it on the site itself."""

import re
from collections.abc import Mapping

from postsfilter.sources.tables import Tables

_TABLES = ("backup_metadata", "site_settings")

NEEDED_SETTINGS = (
    *("title", "base_url", "login_required", "suppress_secured_categories_from_admin"),
    *("whispers_allowed_groups", "enable_whispers"),
    *("shared_drafts_category", "shared_drafts_allowed_groups", "shared_drafts_min_trust_level"),
)


def is_row_needed(table: str, values: Mapping[str, str | None]) -> bool:
    """Reject the rows of all site settings but the few that are used, because some of the others are secrets."""
    return table not in _TABLES or normalise(values.get("name")) in NEEDED_SETTINGS


def normalise(text: str | None) -> str:
    return (text or "").strip().lower()


class Settings:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    @classmethod
    def from_tables(cls, tables: Tables) -> "Settings":
        rows = (row for table in _TABLES for row in tables.rows(table))
        return cls({normalise(row.text("name")): (row.text("value") or "").strip() for row in rows})

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str) -> str:
        return self._values.get(name, "")

    def is_restriction_on(self, name: str) -> bool:
        """Read a switch that makes something private. A value that is not clearly off counts as on."""
        return normalise(self.text(name)) not in ("", "f", "false", "0")

    def ids(self, name: str) -> set[int]:
        parts = map(str.strip, self.text(name).split("|"))
        return {int(part) for part in parts if re.fullmatch("[0-9]{1,18}", part)}
