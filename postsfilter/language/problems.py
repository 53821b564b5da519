"""The errors and warnings that a query can have."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """An error or a warning. `start` and `end` locate it in the query text, and are None for a term built in code."""

    message: str
    fragment: str = ""
    start: int | None = None
    end: int | None = None
    suggestion: str | None = None

    def __str__(self) -> str:
        return f"{self.message} Did you mean {self.suggestion}?" if self.suggestion else self.message


class PostsFilterError(Exception):
    """The base of every error that the caller can fix. Its message is safe to show to the actor."""


class InvalidFilter(PostsFilterError, ValueError):
    """The query cannot be run. `errors` says why."""

    def __init__(self, errors: Iterable[Problem]) -> None:
        self.errors = list(errors)
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))

    @property
    def invalid_filters(self) -> list[str]:
        return [error.fragment for error in self.errors]


class BadValue(ValueError):
    """Raised by a filter that cannot read one of its values. `suggestion` is a value to offer instead."""

    def __init__(self, message: str, suggestion: str | None = None) -> None:
        super().__init__(message)
        self.suggestion = suggestion


def quote(text: str) -> str:
    """Quote a user's text for a message, shortened and on one line."""
    excerpt = "".join(char if char.isprintable() else " " for char in text[:60])
    return f"“{excerpt}{'…' if len(text) > 60 else ''}”"
