"""Searching the keyword index. A term is a tuple of phrases, and a post matches it by containing any of them."""

from collections.abc import Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, Func, Q
from django.db.models.expressions import RawSQL

from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import ConditionField, InSubquery
from postsfilter.db.internals import SQLCompiler
from postsfilter.text.analyser import Phrase
from postsfilter.text.backends import BACKENDS

Terms = tuple[tuple[Phrase, ...], ...]


class TextMatches(Func):
    """Whether a post contains any of the phrases. A probe reads only that post's tokens, however many others match."""

    output_field = ConditionField()

    def __init__(self, phrases: Sequence[Phrase], is_probe: bool = False) -> None:
        super().__init__(F("pk"))
        self.phrases = phrases
        self.is_probe = is_probe

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        backend = BACKENDS[connection.vendor]
        post_id_sql = compiler.compile(self.get_source_expressions()[0])[0]
        return (backend.probe_sql if self.is_probe else backend.match_sql)(post_id_sql, self.phrases)


def probe(phrases: Sequence[Phrase]) -> Q:
    return Q(TextMatches(phrases, is_probe=True))


def candidates(terms: Terms) -> Q:
    """Select the posts that match every term. Long posts that match only the first term may be selected too."""
    return Q(InSubquery(RawSQL(*BACKENDS[forum_connection().vendor].candidates_sql(terms))))


def estimate(terms: Terms, limit: int) -> int:
    """Return about how many posts `candidates` selects, up to `limit`."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        return BACKENDS[connection.vendor].estimate(cursor, terms, limit)


def list_candidates(terms: Terms, limit: int) -> list[int]:
    """Return up to `limit` ids of the posts that `candidates` selects. A long post's may be repeated."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        return BACKENDS[connection.vendor].list_candidates(cursor, terms, limit)
