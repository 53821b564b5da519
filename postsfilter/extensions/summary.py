"""The summary of an import: what it changed, and what it left out or repaired."""

from collections import Counter
from dataclasses import dataclass, field

_MAX_DISTINCT_NOTES = 100


@dataclass
class Summary:
    source: str = ""
    posts: int = 0
    topics: int = 0
    # The name of the forum that was deleted to make room, if any.
    replaced: str | None = None
    # The key is the kind of row, and then "added", "changed" or "removed".
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    # A sentence that says who can read the forum.
    audience: str = ""

    def count(self, kind: str, change: str, number: int = 1) -> None:
        if number:
            self.changes[kind, change] += number

    def note(self, message: str, number: int = 1) -> None:
        """Count something that was left out or repaired. Word it in the plural: "votes on an absent post"."""
        if number:
            is_full = message not in self.notes and len(self.notes) >= _MAX_DISTINCT_NOTES
            self.notes["other oddities" if is_full else message] += number

    def __str__(self) -> str:
        lines = [f"Replaced {self.replaced}."] if self.replaced else []
        lines.append(f"Imported {self.posts:,} posts in {self.topics:,} topics from {self.source}.")
        for kind in dict.fromkeys(kind for kind, _ in self.changes):
            counts = [f"{number:,} {change}" for (other, change), number in self.changes.items() if other == kind]
            lines.append(f"  {kind}: {', '.join(counts)}")
        if not self.changes:
            lines.append("  Nothing changed.")
        if self.notes:
            lines += ["Noted:", *(f"  {message}: {number:,}" for message, number in self.notes.items())]
        if self.audience:
            lines.append(self.audience)
        return "\n".join(lines)
