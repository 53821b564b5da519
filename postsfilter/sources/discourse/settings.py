"""Discourse's site settings. A setting has a row only where an admin has changed it on the site itself."""

import re
from collections.abc import Mapping

from postsfilter.sources.tables import Tables

TABLES = ("backup_metadata", "site_settings")

_NEEDED = (
    *("title", "base_url", "login_required", "suppress_secured_categories_from_admin"),
    *("whispers_allowed_groups", "enable_whispers"),
    *("shared_drafts_category", "shared_drafts_allowed_groups", "shared_drafts_min_trust_level"),
)


def is_needed(table: str, values: Mapping[str, str | None]) -> bool:
    """Most site settings are of no use here, and some are secrets."""
    return table not in TABLES or word(values.get("name")) in _NEEDED


def word(text: str | None) -> str:
    return (text or "").strip().lower()


class Settings:
    def __init__(self, tables: Tables) -> None:
        rows = (row for table in TABLES for row in tables.rows(table))
        self._values = {word(row.text("name")): (row.text("value") or "").strip() for row in rows}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str) -> str:
        return self._values.get(name, "")

    def restricts(self, name: str) -> bool:
        """For a switch that makes something private: it is on unless it is clearly off."""
        return word(self.text(name)) not in ("", "f", "false", "0")

    def ids(self, name: str) -> set[int]:
        parts = map(str.strip, self.text(name).split("|"))
        return {int(part) for part in parts if re.fullmatch("[0-9]{1,18}", part)}
