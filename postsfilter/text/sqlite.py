"""The index on SQLite: an FTS5 table whose rowid is the post's id."""

from collections.abc import Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.text.analyser import Phrase

TABLE = "postsfilter_posttext"
ID_COLUMN = "rowid"


def rows_for(post_id: int, stems: list[str], words: list[str]) -> list[tuple[int, str, str]]:
    return [(post_id, " ".join(stems), " ".join(words))]


def insert(cursor: CursorWrapper, rows: Sequence[tuple[int, str, str]]) -> None:
    cursor.executemany(f"INSERT INTO {TABLE} (rowid, stems, words) VALUES (%s, %s, %s)", rows)


def match(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    # No token holds a double quote, so inside one nothing is syntax.
    search = " OR ".join(
        f'words:"{" ".join(phrase.tokens)}"*' if phrase.is_prefix else f'stems:"{" ".join(phrase.tokens)}"'
        for phrase in phrases
    )
    return f"{post_id_sql} IN (SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH %s)", [search]
