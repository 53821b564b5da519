"""Writing to the keyword index."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from postsfilter.content.features import find_features
from postsfilter.db.batches import batched
from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.connection import forum_connection
from postsfilter.models import Forum, Post, PostVector, TextIndex
from postsfilter.text import analyser, labels
from postsfilter.text.backends import BACKENDS
from postsfilter.text.backends.base import TABLE, Row

# Goes between title and body, and between readings. No query contains this token, so no phrase can match across it.
_GAP = "_"

_SELECT_VERSION = CompiledStatement(lambda: TextIndex.objects.values_list("version"))


class Document(NamedTuple):
    post_id: int
    title: str
    raw: str
    cooked: str


def analyse(documents: Iterable[Document], language: str, vendor: str) -> list[Row]:
    """Build the rows to `insert`. This uses no database connection, so any thread may run it."""
    rows: list[Row] = []
    for post_id, title, raw, cooked in documents:
        title_words = analyser.split_words(title) if title else []
        text = [*title_words, _GAP, *analyser.split_words(raw)] if title else analyser.split_words(raw)
        words, readings = analyser.analyse(text, language)
        if title_words:
            words, *readings = (tokens + labels.of_title(tokens[: len(title_words)]) for tokens in (words, *readings))
        stems, *other_readings = readings
        for reading in other_readings:
            stems = [*stems, _GAP, *reading]
        rows += BACKENDS[vendor].build_rows(post_id, stems + labels.of_features(find_features(raw, cooked)), words)
    return rows


def insert(rows: Sequence[Row]) -> None:
    """Store the rows of posts that are not in the index yet."""
    if rows:
        connection = forum_connection()
        with connection.cursor() as cursor, connection.wrap_database_errors:
            BACKENDS[connection.vendor].insert(cursor, rows)


@contextmanager
def bulk_load() -> Iterator[None]:
    """Tune the index for a first import. Use this inside the import's transaction."""
    connection = forum_connection()
    with connection.cursor() as cursor, BACKENDS[connection.vendor].bulk_load(cursor):
        yield


def refresh(post_ids: Iterable[int], keep_vectors: bool = False) -> None:
    """Index these posts as they are stored now. Pass `keep_vectors` if their text has not changed."""
    language = Forum.load().index_language
    for batch in batched(post_ids):
        rows = Post.objects.filter(pk__in=batch).values_list("id", "number", "topic__title", "raw", "cooked")
        documents = [Document(pk, title if number == 1 else "", *bodies) for pk, number, title, *bodies in rows]
        remove([document.post_id for document in documents], keep_vectors)
        insert(analyse(documents, language, forum_connection().vendor))


def remove(post_ids: Sequence[int] | None, keep_vectors: bool = False) -> None:
    """Remove these posts from the index, and their vectors, which would be stale. None empties only the index."""
    connection = forum_connection()
    with connection.cursor() as cursor:
        if post_ids is None:
            cursor.execute(f"DELETE FROM {TABLE}")
            TextIndex.objects.update(version=analyser.VERSION, upgraded_through=None)
        elif post_ids:
            ids = ",".join(str(int(post_id)) for post_id in post_ids)
            cursor.execute(f"DELETE FROM {TABLE} WHERE {BACKENDS[connection.vendor].id_column} IN ({ids})")
            if not keep_vectors:
                cursor.execute(f"DELETE FROM {PostVector._meta.db_table} WHERE post_id IN ({ids})")


def oldest_version() -> int:
    """Return the version of the analyser that wrote the index's oldest rows."""
    return min((version for (version,) in _SELECT_VERSION.rows()), default=analyser.VERSION)


def prepare(connection: BaseDatabaseWrapper) -> None:
    """Empty the index after a flush, or create it if migrations are off. Django does neither: it has no model."""
    if TABLE in connection.introspection.table_names():
        if not Post.objects.using(connection.alias).exists():
            with connection.cursor() as cursor:
                cursor.execute(f"DELETE FROM {TABLE}")
    elif MigrationLoader.migrations_module("postsfilter")[0] is None:
        with connection.schema_editor() as editor:
            import_module("postsfilter.migrations.0002_text_index").create(None, editor)
