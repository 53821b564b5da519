"""The index on SQLite: an FTS5 table whose rowid is the post's id."""

from collections.abc import Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.bulk import insert_into_sqlite
from postsfilter.text.analyser import Phrase

TABLE = "postsfilter_posttext"
ID_COLUMN = "rowid"

# FTS5 writes a segment for each statement of several rows.
_ROWS_PER_INSERT = 1_000


def rows_for(post_id: int, stems: list[str], words: list[str]) -> list[tuple[int, str, str]]:
    return [(post_id, " ".join(stems), " ".join(words))]


def insert(cursor: CursorWrapper, rows: Sequence[tuple[int, str, str]]) -> None:
    insert_into_sqlite(cursor.db.connection, f"{TABLE} (rowid, stems, words)", rows, _ROWS_PER_INSERT)


def match(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    # No token holds a double quote, so inside one nothing is syntax.
    search = " OR ".join(
        f'words:"{" ".join(phrase.tokens)}"*' if phrase.is_prefix else f'stems:"{" ".join(phrase.tokens)}"'
        for phrase in phrases
    )
    return f"{post_id_sql} IN (SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH %s)", [search]
