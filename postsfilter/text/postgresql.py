"""The index on PostgreSQL: a tsvector under GIN, written as a literal so that its parser has no say.

Keywords match stems, and prefixes match words. Most words are their own stem, and stand once. Any other stands
as `~stem` and as `=word`, in one position. The stems of a second reading follow the text, and have no words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.backends.utils import CursorWrapper

from postsfilter.text.analyser import MAX_PHRASE_WORDS, Phrase

TABLE = "postsfilter_posttext"
ID_COLUMN = "post_id"

# A tsvector silently forgets a word's positions past the 255th, and may not pass 1 MB. A long post
# therefore becomes several rows, which overlap by the longest phrase.
_MAX_REPEATS = 255
_MAX_TOKENS = 600
# Marks such rows: two words of their post may stand in different ones. No query holds an underscore.
_PART = "_part"
_POSITIONS = [f":{position} " for position in range(1, _MAX_TOKENS + 1)]
# The statistics know only the commonest words, and give all others one figure.
_GUESSED_BELOW = 8_000


def rows_for(post_id: int, stems: list[str], words: list[str]) -> list[tuple[int, str]]:
    segments = list(_segments(stems))
    mark = _PART * (len(segments) > 1)
    return [(post_id, _vector(stems[start:end], words[start:end]) + mark) for start, end in segments]


def insert(cursor: CursorWrapper, rows: Sequence[tuple[int, str]]) -> None:
    with cursor.copy(f"COPY {TABLE} (post_id, tokens) FROM STDIN") as copy:
        # In one piece, so that other threads run while PostgreSQL works. No token needs escaping.
        copy.write("".join([f"{post_id}\t{vector}\n" for post_id, vector in rows]))


def match(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    test = f"{TABLE}.post_id = {post_id_sql} AND tokens @@ %s::tsquery"
    return f"EXISTS (SELECT 1 FROM {TABLE} WHERE {test})", [_any_of(phrases)]


def probe(post_id_sql: str, phrases: Sequence[Phrase]) -> tuple[str, list[str]]:
    """IS TRUE keeps GIN out of it, and OFFSET keeps PostgreSQL from listing every match beforehand."""
    test = f"{TABLE}.post_id = {post_id_sql} AND (tokens @@ %s::tsquery) IS TRUE"
    return f"EXISTS (SELECT 1 FROM {TABLE} WHERE {test} OFFSET 0)", [_any_of(phrases)]


def candidates(terms: Sequence[Sequence[Phrase]]) -> tuple[str, list[str]]:
    first, *others = map(_any_of, terms)
    search = " & ".join([f"({first})", *(f"({other} | {_PART})" for other in others)])
    return f"SELECT post_id FROM {TABLE} WHERE tokens @@ %s::tsquery", [search]


def estimate(cursor: CursorWrapper, sql: str, parameters: list[str], most: int) -> int:
    """From the statistics where it can: GIN lists every match before it gives the first."""
    cursor.execute(f"EXPLAIN (FORMAT JSON) SELECT FROM ({sql} OFFSET 0) AS matches", parameters)
    rows = int(cursor.fetchone()[0][0]["Plan"]["Plan Rows"])
    if rows < _GUESSED_BELOW:
        count = f"WITH matches AS MATERIALIZED ({sql}) SELECT COUNT(*) FROM (SELECT FROM matches LIMIT %s) AS some_of"
        (rows,) = cursor.execute(count, [*parameters, most]).fetchone()
    return min(rows, most)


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


def _vector(stems: list[str], words: list[str]) -> str:
    # No token starts with a quote or holds a space, colon or backslash, so none needs quoting.
    tokens = [
        word + position if word == stem else f"~{stem}{position}={word}{position}"
        for stem, word, position in zip(stems, words, _POSITIONS, strict=False)
    ]
    tokens += [f"~{stems[place]}{_POSITIONS[place]}" for place in range(len(words), len(stems))]
    return "".join(tokens)


def _any_of(phrases: Sequence[Phrase]) -> str:
    return " | ".join(map(_search, phrases))


def _search(phrase: Phrase) -> str:
    mark, tokens = "=" if phrase.is_prefix else "~", [token.replace("'", "''") for token in phrase.tokens]
    endings = [*[""] * (len(tokens) - 1), ":*" * phrase.is_prefix]
    return " <-> ".join(f"('{token}'{end} | '{mark}{token}'{end})" for token, end in zip(tokens, endings, strict=True))
