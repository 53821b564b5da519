"""The index on PostgreSQL: tsvectors under GIN, written as literals so that its parser has no say."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.text.analyser import MAX_PHRASE_WORDS, Phrase

TABLE = "postsfilter_posttext"
ID_COLUMN = "post_id"
# For IN, PostgreSQL may scan every post. An array it always looks up by key.
AMONG = {"template": "%(expressions)s)", "arg_joiner": " = ANY(ARRAY"}

# A tsvector silently forgets a word's positions past the 255th, and may not pass 1 MB. A long post
# therefore becomes several rows, which overlap by the longest phrase.
_MAX_REPEATS = 255
_MAX_TOKENS = 1_000
# Marks such rows: two words of their post may stand in different ones. No query holds an underscore.
PART = "_part"
_POSITIONS = [f":{position} " for position in range(1, _MAX_TOKENS + 1)]
# The statistics know only the commonest words, and give all others one figure.
_GUESSED_BELOW = 6_000


def rows_for(post_id: int, stems: list[str], words: list[str]) -> list[tuple[int, str, str]]:
    segments = list(_segments(stems))
    mark = PART * (len(segments) > 1)
    return [(post_id, _vector(stems[start:end]) + mark, _vector(words[start:end]) + mark) for start, end in segments]


def insert(cursor: CursorWrapper, rows: Sequence[tuple[int, str, str]]) -> None:
    with cursor.copy(f"COPY {TABLE} (post_id, stems, words) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def match(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    test, parameters = _test(phrases)
    return f"EXISTS (SELECT 1 FROM {TABLE} WHERE {TABLE}.post_id = {post_id_sql} AND {test})", parameters


def probe(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    """IS TRUE keeps GIN out of it, and OFFSET keeps PostgreSQL from listing every match beforehand."""
    test, parameters = _test(phrases)
    sql = f"EXISTS (SELECT 1 FROM {TABLE} WHERE {TABLE}.post_id = {post_id_sql} AND {test} IS TRUE OFFSET 0)"
    return sql, parameters


def candidates(terms: Sequence[Sequence[Phrase]]) -> tuple[str, list[str]]:
    tests = [_test(phrases, or_part=number > 0) for number, phrases in enumerate(terms)]
    sql = f"SELECT post_id FROM {TABLE} WHERE {' AND '.join(test for test, _ in tests)}"
    return sql, [search for _, searches in tests for search in searches]


def estimate(cursor: CursorWrapper, sql: str, parameters: list[str], most: int) -> int:
    """From the statistics: GIN lists every match before it gives the first, so counting some is no quicker."""
    cursor.execute(f"EXPLAIN (FORMAT JSON) SELECT FROM ({sql} OFFSET 0) AS matches", parameters)
    rows = int(cursor.fetchone()[0][0]["Plan"]["Plan Rows"])
    if rows < _GUESSED_BELOW:
        count = f"WITH matches AS MATERIALIZED ({sql}) SELECT COUNT(*) FROM (SELECT FROM matches LIMIT %s) AS some_of"
        (rows,) = cursor.execute(count, [*parameters, most]).fetchone()
    return min(rows, most)


def _test(phrases: Sequence[Phrase], or_part: bool = False) -> tuple[str, list[str]]:
    searches = {
        column: " | ".join([*map(_search, chosen), *[PART] * or_part])
        for column in ("stems", "words")
        if (chosen := [phrase for phrase in phrases if phrase.is_prefix == (column == "words")])
    }
    return f"({' OR '.join(f'{column} @@ %s::tsquery' for column in searches)})", list(searches.values())


def _segments(stems: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    while True:
        end = start + _MAX_TOKENS
        if len(stems) - start > _MAX_REPEATS and max(Counter(stems[start:end]).values()) > _MAX_REPEATS:
            end = start + _MAX_REPEATS
        yield start, end
        if end >= len(stems):
            return
        start = end - MAX_PHRASE_WORDS + 1


def _vector(tokens: list[str]) -> str:
    # No token starts with a quote or holds a space, colon or backslash, so none needs quoting.
    parts = tokens * 2
    parts[::2], parts[1::2] = tokens, _POSITIONS[: len(tokens)]
    return "".join(parts)


def _search(phrase: Phrase) -> str:
    quoted = " <-> ".join("'" + token.replace("'", "''") + "'" for token in phrase.tokens)
    return quoted + ":*" * phrase.is_prefix
