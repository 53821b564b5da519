"""Keeping the text index true."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from postsfilter.db.batches import batched
from postsfilter.db.compiled import CompiledStatement
from postsfilter.db.connection import forum_connection
from postsfilter.models import Forum, Post, TextIndex
from postsfilter.text import analyser, postgresql, sqlite

BACKENDS = {"sqlite": sqlite, "postgresql": postgresql}

# Stands between title and body, and between readings. No query holds it, so no phrase spans the two.
_GAP = "_"

_VERSION = CompiledStatement(lambda: TextIndex.objects.values_list("version"))

# Its columns are the backend's.
Row = tuple[Any, ...]


class Document(NamedTuple):
    post_id: int
    title: str
    raw: str


def write(documents: Sequence[Document], language: str) -> None:
    remove([document.post_id for document in documents])
    insert(analyse(documents, language, forum_connection().vendor))


def analyse(documents: Iterable[Document], language: str, vendor: str) -> list[Row]:
    """The rows to `insert`. This uses no connection, so any thread may run it."""
    rows: list[Row] = []
    for post_id, title, raw in documents:
        spelled = [*analyser.spellings(title), _GAP, *analyser.spellings(raw)] if title else analyser.spellings(raw)
        words, (stems, *others) = analyser.analyse(spelled, language)
        for reading in others:
            stems = [*stems, _GAP, *reading]
        rows += BACKENDS[vendor].rows_for(post_id, stems, words)
    return rows


def insert(rows: Sequence[Row]) -> None:
    """Their posts must not be in the index."""
    if rows:
        connection = forum_connection()
        with connection.cursor() as cursor, connection.wrap_database_errors:
            BACKENDS[connection.vendor].insert(cursor, rows)


def refresh(post_ids: Iterable[int]) -> None:
    """Index these posts as they are stored now."""
    language = Forum.load().index_language
    for batch in batched(post_ids):
        rows = Post.objects.filter(pk__in=batch).values_list("id", "number", "topic__title", "raw")
        documents = [Document(post_id, title if number == 1 else "", raw) for post_id, number, title, raw in rows]
        write(documents, language)


def remove(post_ids: Sequence[int] | None) -> None:
    """Forget these posts or, for None, all."""
    connection = forum_connection()
    backend = BACKENDS[connection.vendor]
    with connection.cursor() as cursor:
        if post_ids is None:
            cursor.execute(f"DELETE FROM {backend.TABLE}")
            TextIndex.objects.update(version=analyser.VERSION, upgraded_through=None)
        elif post_ids:
            listed = ",".join(str(int(post_id)) for post_id in post_ids)
            cursor.execute(f"DELETE FROM {backend.TABLE} WHERE {backend.ID_COLUMN} IN ({listed})")


def oldest_version() -> int:
    """The version of the analyser that wrote the index's oldest rows."""
    return min((version for (version,) in _VERSION.rows()), default=analyser.VERSION)


def prepare(connection: BaseDatabaseWrapper) -> None:
    """The index has no model, so Django neither empties it in a flush nor makes it where migrations are off."""
    table = BACKENDS[connection.vendor].TABLE
    if table in connection.introspection.table_names():
        if not Post.objects.using(connection.alias).exists():
            with connection.cursor() as cursor:
                cursor.execute(f"DELETE FROM {table}")
    elif MigrationLoader.migrations_module("postsfilter")[0] is None:
        with connection.schema_editor() as editor:
            import_module("postsfilter.migrations.0002_text_index").create(None, editor)
