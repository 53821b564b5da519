"""Searching the text index. A term is some phrases, of which a post must hold one."""

from collections.abc import Sequence
from typing import Any

from django.db import connections, router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, Func, Q
from django.db.models.expressions import RawSQL
from django.db.models.sql.compiler import SQLCompiler

from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import ConditionField, InSubquery
from postsfilter.models import Post
from postsfilter.text.analyser import Phrase
from postsfilter.text.index import BACKENDS

Terms = tuple[tuple[Phrase, ...], ...]


class TextMatches(Func):
    """Whether the post holds any of the phrases. A probe looks at that post alone, however many others match."""

    output_field = ConditionField()

    def __init__(self, phrases: Sequence[Phrase], is_probe: bool = False) -> None:
        super().__init__(F("pk"))
        self.phrases, self.is_probe = phrases, is_probe

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        backend = BACKENDS[connection.vendor]
        post_id_sql = compiler.compile(self.get_source_expressions()[0])[0]
        return (backend.probe if self.is_probe else backend.match)(post_id_sql, self.phrases)


def probe(phrases: Sequence[Phrase]) -> Q:
    return Q(TextMatches(phrases, is_probe=True))


def candidates(terms: Terms) -> Q:
    """The posts that hold every term. With several terms, also some long posts that hold only the first."""
    return Q(InSubquery(RawSQL(*BACKENDS[forum_connection().vendor].candidates(terms))))


def estimate(terms: Terms, most: int) -> int:
    """About how many candidates there are, up to `most`."""
    connection = connections[router.db_for_read(Post)]
    backend = BACKENDS[connection.vendor]
    with connection.cursor() as cursor:
        return int(backend.estimate(cursor, *backend.candidates(terms), most))
