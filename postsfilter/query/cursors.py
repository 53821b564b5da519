"""A cursor records where a page ended. It is signed together with its query, so it is valid for no other."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core import signing

from postsfilter.language import InvalidFilter, Problem

MAX_CURSOR_CHARACTERS = 500


@dataclass(frozen=True)
class Cursor:
    position: list[Any]
    posts_returned: int
    # The first page's time, so that `7 days ago` means the same on later pages.
    now: datetime

    def sign(self, query_text: str) -> str:
        position = [key.isoformat() if isinstance(key, datetime) else key for key in self.position]
        return _signer(query_text).sign_object([position, self.posts_returned, self.now.isoformat()])

    @classmethod
    def unsign(cls, signed: str, query_text: str) -> "Cursor":
        try:
            if len(signed) > MAX_CURSOR_CHARACTERS or not signed.isascii():
                raise signing.BadSignature
            position, posts_returned, now = _signer(query_text).unsign_object(signed)
        except signing.BadSignature:
            message = "This cursor is damaged, or belongs to another query. Start again from the first page."
            raise InvalidFilter([Problem(message)]) from None
        position = [datetime.fromisoformat(key) if isinstance(key, str) else key for key in position]
        return cls(position, posts_returned, datetime.fromisoformat(now))


def _signer(query_text: str) -> signing.Signer:
    return signing.Signer(salt=f"postsfilter.cursor:{query_text}")
