"""The feed's cursors. They are encrypted, because a position in the log would count hidden activity."""

import hashlib
import struct
from typing import NamedTuple

from cryptography.fernet import InvalidToken

from postsfilter.content.encryption import cipher
from postsfilter.errors import InvalidInput, PostsFilterError

_DIGEST_BYTES = 10
# A constant size gives a constant length. At this size the token has no "=", so it needs no escaping in a URL.
_LAYOUT = struct.Struct(">qq?dq" + f"{_DIGEST_BYTES}s" * 6)
_CHARACTERS = 204
_CIPHER_PURPOSE = "postsfilter.feed"


class CursorExpired(PostsFilterError):
    """The feed cannot continue from this cursor, so the client must drop its copy and start again."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} Drop your copy of the posts, and start again without a cursor.")


class Place(NamedTuple):
    """Where reading goes on: at the event with this position, among its posts with an id above `after_id`."""

    position: int
    after_id: int = -(2**63)
    # Whether the posts that already exist are still being listed. The event is read after them.
    is_listing: bool = False


class Cursor(NamedTuple):
    place: Place
    # The client has had every change from before this Unix time.
    current_at: float
    # The log's last position when the cursor was made, and digests of the write there and of the log's epoch.
    head: int
    head_write: bytes
    epoch: bytes
    # Digests of who asked, of their member, of their rights, and of the settings that show in every post.
    identity: bytes
    member: bytes
    rights: bytes
    site: bytes

    def encrypt(self) -> str:
        return cipher(_CIPHER_PURPOSE).encrypt(_LAYOUT.pack(*self.place, *self[1:])).decode()

    @classmethod
    def decrypt(cls, text: str) -> "Cursor":
        try:
            if len(text) != _CHARACTERS or not text.isascii():
                raise InvalidToken
            position, after_id, is_listing, *rest = _LAYOUT.unpack(cipher(_CIPHER_PURPOSE).decrypt(text))
        except InvalidToken:
            raise InvalidInput("This cursor is damaged, or does not come from this site's change feed.") from None
        return cls(Place(position, after_id, is_listing), *rest)


def digest(*values: object) -> bytes:
    return hashlib.blake2b(repr(values).encode(), digest_size=_DIGEST_BYTES).digest()
