"""The keyword index on PostgreSQL: a tsvector with a GIN index, written as a literal to bypass PostgreSQL's parser.

Keywords match stems, and prefixes match words. Most words are their own stem, and are stored once. Any other is stored
as both `~stem` and `=word`, at one position. A second reading and labels follow the text, without words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.db.connection import estimate_rows
from postsfilter.text.analyser import MAX_PHRASE_WORDS, Phrase
from postsfilter.text.backends.base import TABLE, BaseTextBackend, Row, SqlWithParams

# A tsvector silently drops a word's positions after the 255th, and may not exceed 1 MB. A long post is
# therefore split into several rows, which overlap by the length of the longest phrase.
_MAX_REPEATS = 255
_MAX_TOKENS = 600
# Marks the rows of a split post, in which two terms may match different rows. It is neither a word nor a label.
_SPLIT_MARKER = "_part"
_POSITIONS = [f":{position} " for position in range(1, _MAX_TOKENS + 1)]
# PostgreSQL's statistics cover only the commonest words, and give all others one default share of the table.
_MIN_RELIABLE_ESTIMATE, _MIN_RELIABLE_SHARE = 8_000, 0.008


class PostgreSQLBackend(BaseTextBackend):
    id_column = "post_id"

    def build_rows(self, post_id: int, stems: list[str], words: list[str]) -> list[Row]:
        segments = list(_split_into_segments(stems))
        marker = _SPLIT_MARKER if len(segments) > 1 else ""
        return [(post_id, _build_tsvector(stems[start:end], words[start:end]) + marker) for start, end in segments]

    def insert(self, cursor: CursorWrapper, rows: Sequence[Row]) -> None:
        with cursor.copy(f"COPY {TABLE} (post_id, tokens) FROM STDIN") as copy:
            # A single write lets other threads run while PostgreSQL works. No token needs escaping.
            copy.write("".join([f"{post_id}\t{vector}\n" for post_id, vector in rows]))

    def match_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        condition = f"{TABLE}.post_id = {post_id_sql} AND tokens @@ %s::tsquery"
        return f"EXISTS (SELECT 1 FROM {TABLE} WHERE {condition})", [_build_tsquery(phrases)]

    def probe_sql(self, post_id_sql: str, phrases: Sequence[Phrase]) -> SqlWithParams:
        # IS TRUE stops PostgreSQL from using the GIN index, and OFFSET 0 stops it from listing every match first.
        condition = f"{TABLE}.post_id = {post_id_sql} AND (tokens @@ %s::tsquery) IS TRUE"
        return f"EXISTS (SELECT 1 FROM {TABLE} WHERE {condition} OFFSET 0)", [_build_tsquery(phrases)]

    def candidates_sql(self, terms: Sequence[Sequence[Phrase]]) -> SqlWithParams:
        first, *others = map(_build_tsquery, terms)
        query = " & ".join([f"({first})", *(f"({other} | {_SPLIT_MARKER})" for other in others)])
        return f"SELECT post_id FROM {TABLE} WHERE tokens @@ %s::tsquery", [query]

    def estimate(self, cursor: CursorWrapper, terms: Sequence[Sequence[Phrase]], limit: int) -> int:
        # Counting is slow for a common word even with a LIMIT, because GIN lists every match before it returns one.
        sql, params = self.candidates_sql(terms)
        cursor.execute(f"EXPLAIN (FORMAT JSON) SELECT FROM ({sql} OFFSET 0) AS matches", params)
        rows = int(cursor.fetchone()[0][0]["Plan"]["Plan Rows"])
        if rows < _MIN_RELIABLE_ESTIMATE or rows < _MIN_RELIABLE_SHARE * estimate_rows(cursor.db, TABLE):
            count_sql = "SELECT COUNT(*) FROM (SELECT FROM matches LIMIT %s) AS some_of"
            (rows,) = cursor.execute(f"WITH matches AS MATERIALIZED ({sql}) {count_sql}", [*params, limit]).fetchone()
        return min(rows, limit)

    def list_candidates(self, cursor: CursorWrapper, terms: Sequence[Sequence[Phrase]], limit: int) -> list[int]:
        # With a plain LIMIT, PostgreSQL may scan the table in the hope of early matches.
        sql, params = self.candidates_sql(terms)
        cursor.execute(f"WITH matches AS MATERIALIZED ({sql}) SELECT post_id FROM matches LIMIT {limit:d}", params)
        return [post_id for (post_id,) in cursor.fetchall()]


def _split_into_segments(stems: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    while True:
        end = start + _MAX_TOKENS
        if len(stems) - start > _MAX_REPEATS and max(Counter(stems[start:end]).values()) > _MAX_REPEATS:
            end = start + _MAX_REPEATS
        yield start, end
        if end >= len(stems):
            return
        start = end - MAX_PHRASE_WORDS + 1


def _build_tsvector(stems: list[str], words: list[str]) -> str:
    # No token starts with a quote or contains a space, colon or backslash, so none needs quoting.
    lexemes = [
        word + position if word == stem else f"~{stem}{position}={word}{position}"
        for stem, word, position in zip(stems, words, _POSITIONS, strict=False)
    ]
    lexemes += [f"~{stems[index]}{_POSITIONS[index]}" for index in range(len(words), len(stems))]
    return "".join(lexemes)


def _build_tsquery(phrases: Sequence[Phrase]) -> str:
    """Return a tsquery that matches any of the phrases."""
    alternatives = []
    for phrase in phrases:
        marker = "=" if phrase.is_prefix else "~"
        lexemes = []
        for number, token in enumerate(phrase.tokens, start=1):
            escaped = token.replace("'", "''")
            wildcard = ":*" if phrase.is_prefix and number == len(phrase.tokens) else ""
            lexemes.append(f"('{escaped}'{wildcard} | '{marker}{escaped}'{wildcard})")
        alternatives.append(" <-> ".join(lexemes))
    return " | ".join(alternatives)
