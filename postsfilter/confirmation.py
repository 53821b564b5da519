"""Asking before a change that has side effects, and noticing that a form is stale."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.crypto import salted_hmac

from postsfilter.errors import Conflict


def fingerprint(*values: object) -> str:
    """A keyed hash of the values, safe to put in a page."""
    return salted_hmac(__name__, ascii(values), algorithm="sha256").hexdigest()[:32]


@dataclass(frozen=True)
class Consequence:
    """A side effect of a change, in words for the user."""

    sentence: str
    # A list that the sentence introduces.
    items: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.sentence} {'; '.join(self.items)}." if self.items else self.sentence


class Unconfirmed(Conflict):
    """The change was undone. Repeat it with `confirmation` to accept its consequences."""

    def __init__(self, consequences: Sequence[Consequence]) -> None:
        super().__init__(" ".join(map(str, consequences)))
        self.consequences = consequences
        self.confirmation = fingerprint(str(self))


def require_confirmation(consequences: Sequence[Consequence], confirmation: str) -> None:
    """Call this inside the change's transaction. A confirmation holds only for the consequences that were shown."""
    question = Unconfirmed(consequences)
    if consequences and confirmation != question.confirmation:
        raise question
