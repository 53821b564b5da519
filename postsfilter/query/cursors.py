"""A cursor records where a page ended. It is signed together with its query, so it is valid for no other."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core import signing

from postsfilter.language import InvalidFilter, Problem

MAX_CURSOR_CHARACTERS = 1_000


@dataclass(frozen=True)
class Cursor:
    position: list[Any]
    posts_returned: int
    # The first page's time, so that `7 days ago` means the same on later pages.
    now: datetime
    # For `order:relevance`, what the first page's scores were based on.
    basis: list[Any] | None = None

    def sign(self, query_text: str) -> str:
        values = [self.position, self.posts_returned, self.now, *([self.basis] if self.basis else [])]
        return _signer(query_text).sign_object(_write_times(values))

    @classmethod
    def unsign(cls, signed: str, query_text: str) -> "Cursor":
        try:
            if len(signed) > MAX_CURSOR_CHARACTERS or not signed.isascii():
                raise signing.BadSignature
            return cls(*_read_times(_signer(query_text).unsign_object(signed)))
        except signing.BadSignature:
            message = "This cursor is damaged, or belongs to another query. Start again from the first page."
            raise InvalidFilter([Problem(message)]) from None


def _write_times(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_write_times, value))
    return value.isoformat() if isinstance(value, datetime) else value


def _read_times(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_read_times, value))
    return datetime.fromisoformat(value) if isinstance(value, str) else value


def _signer(query_text: str) -> signing.Signer:
    return signing.Signer(salt=f"postsfilter.cursor:{query_text}")
