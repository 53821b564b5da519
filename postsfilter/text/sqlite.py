"""The index on SQLite: an FTS5 table whose rowid is the post's id."""

from collections.abc import Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.db.bulk import insert_into_sqlite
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
    sql, parameters = candidates([phrases])
    return f"{post_id_sql} IN ({sql})", parameters


def probe(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    """Reads the post's stored tokens. MATCH would open the index anew for each post."""
    tests = (f"instr(' ' || {'words' if phrase.is_prefix else 'stems'} || ' ', %s)" for phrase in phrases)
    sql = f"EXISTS (SELECT 1 FROM {TABLE} WHERE {TABLE}.rowid = {post_id_sql} AND ({' OR '.join(tests)}))"
    return sql, [f" {' '.join(phrase.tokens)}{' ' * (not phrase.is_prefix)}" for phrase in phrases]


def candidates(terms: Sequence[Sequence[Phrase]]) -> tuple[str, list[str]]:
    search = " AND ".join(f"({' OR '.join(map(_search, phrases))})" for phrases in terms)
    return f"SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH %s", [search]


def estimate(cursor: CursorWrapper, sql: str, parameters: list[str], most: int) -> int:
    cursor.execute(f"SELECT COUNT(*) FROM ({sql} LIMIT {most})", parameters)
    return int(cursor.fetchone()[0])


def _search(phrase: Phrase) -> str:
    # No token holds a double quote, so inside one nothing is syntax.
    return f'words:"{" ".join(phrase.tokens)}"*' if phrase.is_prefix else f'stems:"{" ".join(phrase.tokens)}"'
