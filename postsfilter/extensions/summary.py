"""What an import did, and what it met on the way."""

from collections import Counter
from dataclasses import dataclass, field

_MAX_KINDS_OF_NOTE = 100


@dataclass
class Summary:
    source: str = ""
    posts: int = 0
    topics: int = 0
    replaced: str | None = None
    # By (kind of row, "added" or "changed" or "removed").
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    # Who can read the forum, as a sentence.
    audience: str = ""

    def count(self, kind: str, change: str, number: int = 1) -> None:
        if number:
            self.changes[kind, change] += number

    def note(self, oddity: str, number: int = 1) -> None:
        """Count something that was left out or mended. Word it in the plural: "votes on an absent post"."""
        if number:
            is_full = oddity not in self.notes and len(self.notes) >= _MAX_KINDS_OF_NOTE
            self.notes["other oddities" if is_full else oddity] += number

    def __str__(self) -> str:
        lines = [f"Replaced {self.replaced}."] if self.replaced else []
        lines.append(f"Imported {self.posts:,} posts in {self.topics:,} topics from {self.source}.")
        for kind in dict.fromkeys(kind for kind, _ in self.changes):
            counts = [f"{number:,} {change}" for (each, change), number in self.changes.items() if each == kind]
            lines.append(f"  {kind}: {', '.join(counts)}")
        if not self.changes:
            lines.append("  Nothing changed.")
        if self.notes:
            lines += ["Noted:", *(f"  {oddity}: {number:,}" for oddity, number in self.notes.items())]
        if self.audience:
            lines.append(self.audience)
        return "\n".join(lines)
