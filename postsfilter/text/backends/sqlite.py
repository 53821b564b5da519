"""The keyword index on SQLite: an FTS5 table whose rowid is the post's id."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db.backends.utils import CursorWrapper

from postsfilter.db.bulk import insert_into_sqlite
from postsfilter.text.analyser import Phrase
from postsfilter.text.backends.base import TABLE, BaseTextBackend, Row, SqlWithParams

# FTS5 writes a segment for each statement of several rows.
_ROWS_PER_INSERT = 1_000


class SQLiteBackend(BaseTextBackend):
    id_column = "rowid"

    def build_rows(self, post_id: int, stems: list[str], words: list[str]) -> list[Row]:
        return [(post_id, " ".join(stems), " ".join(words))]

    def insert(self, cursor: CursorWrapper, rows: Sequence[Row]) -> None:
        insert_into_sqlite(cursor.db.connection, f"{TABLE} (rowid, stems, words)", rows, _ROWS_PER_INSERT)

    def match_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        sql, params = self.candidates_sql([phrases])
        return f"{post_id_sql} IN ({sql})", params

    def probe_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        # This searches the post's stored tokens as text, because MATCH would reopen the index for each post.
        tests = (f"instr(' ' || {'words' if phrase.is_prefix else 'stems'} || ' ', %s)" for phrase in phrases)
        sql = f"EXISTS (SELECT 1 FROM {TABLE} WHERE {TABLE}.rowid = {post_id_sql} AND ({' OR '.join(tests)}))"
        return sql, [" " + " ".join(phrase.tokens) + ("" if phrase.is_prefix else " ") for phrase in phrases]

    def candidates_sql(self, terms: Sequence[Sequence[Phrase]]) -> SqlWithParams:
        query = " AND ".join(f"({' OR '.join(map(_phrase_query, phrases))})" for phrases in terms)
        return f"SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH %s", [query]

    def estimate(self, cursor: CursorWrapper, terms: Sequence[Sequence[Phrase]], limit: int) -> int:
        sql, params = self.candidates_sql(terms)
        return int(cursor.execute(f"SELECT COUNT(*) FROM ({sql} LIMIT {limit})", params).fetchone()[0])

    @contextmanager
    def bulk_load(self, cursor: CursorWrapper) -> Iterator[None]:
        """Make FTS5 merge its segments once, at the end, which also speeds up searches."""
        command = f"INSERT INTO {TABLE} ({TABLE}, rank) VALUES (%s, %s)"
        cursor.executemany(command, [("automerge", 0), ("crisismerge", 64)])
        yield
        # 4 and 16 are FTS5's defaults.
        cursor.executemany(command, [("automerge", 4), ("crisismerge", 16), ("optimize", None)])


def _phrase_query(phrase: Phrase) -> str:
    # No token contains a double quote, so nothing between the quotes can be read as FTS5 syntax.
    return f'words:"{" ".join(phrase.tokens)}"*' if phrase.is_prefix else f'stems:"{" ".join(phrase.tokens)}"'
