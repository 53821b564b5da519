"""The summary of an import: what it changed, and what it left out or repaired."""

from collections import Counter
from dataclasses import dataclass, field

_MAX_DISTINCT_NOTES = 100
_VERBS = ("Replaced", "Imported", "Applied")
_DRY_RUN_VERBS = ("Would replace", "Would import", "Would apply")


@dataclass
class Summary:
    source: str = ""
    # How many the forum has from its source or, after a partial import, how many were given.
    posts: int = 0
    topics: int = 0
    # The name of the forum that was deleted to make room, if any.
    replaced: str | None = None
    # The key is the kind of row, and then "added", "changed" or "removed".
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    # A sentence that says who can read the forum.
    audience: str = ""
    is_partial: bool = False
    is_dry_run: bool = False

    def count(self, kind: str, change: str, number: int = 1) -> None:
        if number:
            self.changes[kind, change] += number

    def note(self, message: str, number: int = 1) -> None:
        """Count something that was left out or repaired. Word it in the plural: "votes on an absent post"."""
        if number:
            is_full = message not in self.notes and len(self.notes) >= _MAX_DISTINCT_NOTES
            self.notes["other oddities" if is_full else message] += number

    def __str__(self) -> str:
        replaced, imported, applied = _DRY_RUN_VERBS if self.is_dry_run else _VERBS
        lines = [f"{replaced} {self.replaced}."] if self.replaced else []
        if self.is_partial:
            lines.append(f"{applied} {self.posts:,} posts and {self.topics:,} topics from {self.source}.")
        else:
            lines.append(f"{imported} {self.posts:,} posts in {self.topics:,} topics from {self.source}.")
        for kind in dict.fromkeys(kind for kind, _ in self.changes):
            counts = [f"{number:,} {change}" for (other, change), number in self.changes.items() if other == kind]
            lines.append(f"  {kind}: {', '.join(counts)}")
        if not self.changes:
            lines.append("  Nothing would change." if self.is_dry_run else "  Nothing changed.")
        if self.notes:
            lines += ["Noted:", *(f"  {message}: {number:,}" for message, number in self.notes.items())]
        if self.audience:
            lines.append(self.audience)
        if self.is_dry_run:
            lines.append("This was a dry run, so nothing was changed.")
        return "\n".join(lines)
