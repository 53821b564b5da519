"""The index on PostgreSQL: tsvectors under GIN, written as literals so that its parser has no say."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.text.analyser import MAX_PHRASE_WORDS, Phrase

TABLE = "postsfilter_posttext"
ID_COLUMN = "post_id"

# A tsvector silently forgets a word's positions past the 255th, and may not pass 1 MB. A long post
# therefore becomes several rows, which overlap by the longest phrase.
_MAX_REPEATS = 255
_MAX_TOKENS = 1_000
# Marks such rows: two words of their post may stand in different ones. No query holds an underscore.
PART = "_part"
_POSITIONS = [f":{position} " for position in range(1, _MAX_TOKENS + 1)]


def rows_for(post_id: int, stems: list[str], words: list[str]) -> list[tuple[int, str, str]]:
    segments = list(_segments(stems))
    mark = PART * (len(segments) > 1)
    return [(post_id, _vector(stems[start:end]) + mark, _vector(words[start:end]) + mark) for start, end in segments]


def insert(cursor: CursorWrapper, rows: Sequence[tuple[int, str, str]]) -> None:
    with cursor.copy(f"COPY {TABLE} (post_id, stems, words) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def match(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    searches = {
        column: " | ".join(_search(phrase) for phrase in phrases if phrase.is_prefix == (column == "words"))
        for column in ("stems", "words")
    }
    test = " OR ".join(f"{column} @@ %s::tsquery" for column, search in searches.items() if search)
    sql = f"EXISTS (SELECT 1 FROM {TABLE} WHERE {TABLE}.post_id = {post_id_sql} AND ({test}))"
    return sql, list(filter(None, searches.values()))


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
