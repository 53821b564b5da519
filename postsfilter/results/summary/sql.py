"""The one statement that adds up a summary. It reads only the querysets that it is given, which the guardian made."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, QuerySet

from postsfilter.db.connection import memory_for_pass
from postsfilter.db.internals import compile_select
from postsfilter.models import Post, Topic, TopicTag
from postsfilter.results.periods import period_number_sql, time_literal

PERCENTILES = (50, 90)
_TOPICS, _TOPIC_TAGS = Topic._meta.db_table, TopicTag._meta.db_table
# A sum of these cannot overflow.
_MAX_LIKES = 2**31 - 1

# In each table, a row whose `bucket` is NULL belongs to the totals, and any other to the group with that key.
# No two of them are joined: PostgreSQL guesses their sizes badly, and would then compare every row with every other.
_SQL = """
WITH found AS {materialized} (
    SELECT of_topic, of_author, written_at, likes, place,
        CASE WHEN place = 1 THEN (
            SELECT replies.written_at FROM ({replies}) AS replies WHERE replies.of_topic = matches.of_topic
            ORDER BY replies.written_at LIMIT 1
        ) END AS replied_at,
        CASE WHEN place = 1 THEN (
            SELECT 1 FROM ({with_solution}) AS first_posts WHERE first_posts.of_topic = matches.of_topic LIMIT 1
        ) END AS has_solution
    FROM ({posts}) AS matches
),
by_topic AS {materialized} ({by_topic}),
debuts AS {materialized} (
    SELECT bucket, of_author, posts, CASE WHEN bucket IS NULL THEN (
        SELECT earlier.written_at FROM ({visible}) AS earlier WHERE earlier.of_author = by_author.of_author
        ORDER BY earlier.written_at LIMIT 1
    ) END AS debut
    FROM ({by_author}) AS by_author
),
authors AS (
    SELECT bucket, posts, CASE WHEN {is_new} THEN 1 ELSE 0 END AS is_new
    FROM (SELECT bucket, posts, MIN(debut) OVER (PARTITION BY of_author) AS debut FROM debuts) AS with_debuts
),
waits AS (
    SELECT bucket, wait, ROW_NUMBER() OVER (PARTITION BY bucket ORDER BY wait) - 1 AS place,
        COUNT(*) OVER (PARTITION BY bucket) AS answered
    FROM (SELECT bucket, {wait} AS wait FROM by_topic WHERE replied_at IS NOT NULL) AS answers
)
SELECT 'topics', bucket, SUM(posts), COUNT(*), COUNT(asked_at), COUNT(has_solution), SUM(likes), SUM(liked)
FROM by_topic GROUP BY 2
UNION ALL
SELECT 'authors', bucket, COUNT(*), SUM(is_new), SUM(is_new * posts), 0, 0, 0 FROM authors GROUP BY 2
UNION ALL
SELECT 'waits', bucket, answered, place, wait, 0, 0, 0 FROM waits WHERE {is_at_percentile}
"""
_BY_TOPIC = f"""
SELECT {{bucket}} AS bucket, of_topic, COUNT(*) AS posts,
    SUM(CAST(CASE WHEN likes < {_MAX_LIKES} THEN likes ELSE {_MAX_LIKES} END AS INTEGER)) AS likes,
    SUM(CASE WHEN likes > 0 THEN 1 ELSE 0 END) AS liked, MIN(CASE WHEN place = 1 THEN written_at END) AS asked_at,
    MIN(replied_at) AS replied_at, MIN(has_solution) AS has_solution
FROM {{rows}} GROUP BY {{keys}}
"""
_BY_AUTHOR = """
SELECT {bucket} AS bucket, of_author, COUNT(*) AS posts FROM {rows} AND of_author IS NOT NULL GROUP BY {keys}
"""
_SUBJECTS = f"""
UNION ALL
SELECT 'topic', of_topic, posts, 0, 0, 0, 0, 0 FROM by_topic WHERE bucket IS NULL
UNION ALL
SELECT 'tag', tag_id, SUM(posts), 0, 0, 0, 0, 0 FROM by_topic JOIN {_TOPIC_TAGS} ON topic_id = of_topic
WHERE bucket IS NULL GROUP BY 2
"""
_GROUPED_ROWS = {
    "author": ("of_author", "found WHERE of_author IS NOT NULL"),
    "category": ("category_id", f"found JOIN {_TOPICS} ON id = of_topic WHERE category_id IS NOT NULL"),
    "tag": ("tag_id", f"found JOIN {_TOPIC_TAGS} ON topic_id = of_topic WHERE TRUE"),
}


@dataclass
class Sums:
    posts: int = 0
    active_topics: int = 0
    topics: int = 0
    likes: int = 0
    liked_posts: int = 0
    authors: int = 0
    new_authors: int = 0
    new_author_posts: int = 0
    solved_topics: int = 0
    answered_topics: int = 0
    # Times to first reply in microseconds, by their place in ascending order. Only those at a percentile are here.
    waits: dict[int, int] = field(default_factory=dict)


@dataclass
class Aggregates:
    """The keys include hidden tags, so get the names through the guardian."""

    # The totals are under None. A key that has no posts gives zeros.
    sums: defaultdict[int | None, Sums] = field(default_factory=lambda: defaultdict(Sums))
    # Post counts by id, under "topic" and "tag".
    subjects: dict[str, dict[int, int]] = field(default_factory=lambda: {"topic": {}, "tag": {}})


def aggregate(
    posts: QuerySet[Post],
    *,
    visible: QuerySet[Post],
    replies: QuerySet[Post],
    with_solution: QuerySet[Post],
    since: datetime | None,
    grouping: str | Sequence[datetime] | None,
    with_subjects: bool,
) -> Aggregates:
    """Add up `posts`, grouped by "author", "category" or "tag", or by periods that start at the given times.

    `replies` are the posts that answer a topic, and `with_solution` the first posts of the topics that have one.
    An author is new if none of their posts in `visible` is before `since`, or before the start of the group's period.
    """
    connection = connections[posts.db]
    topic_and_time = {"of_topic": F("topic_id"), "written_at": F("created_at")}
    columns = {**topic_and_time, "of_author": F("author_id"), "likes": F("like_count"), "place": F("number")}
    is_everyone_new = since is None and isinstance(grouping, str | None)
    # In the order in which the statement reads them.
    selects = {
        "replies": _compile(replies, topic_and_time),
        "with_solution": _compile(with_solution, {"of_topic": F("topic_id")}),
        "posts": _compile(posts, columns),
        "visible": _compile(
            visible.none() if is_everyone_new else visible, {"of_author": F("author_id"), "written_at": F("created_at")}
        ),
    }
    sql = _SQL.format(**{name: text for name, (text, _) in selects.items()}, **_clauses(since, grouping, connection))
    with memory_for_pass(posts.db), connection.cursor() as cursor:
        params = [param for _, params in selects.values() for param in params]
        cursor.execute(sql + _SUBJECTS if with_subjects else sql, params)
        return _read_rows(cursor.fetchall())


def _compile(rows: QuerySet[Any], columns: dict[str, Any]) -> tuple[str, Sequence[Any]]:
    try:
        sql, params, _ = compile_select(rows.order_by().values(**columns))
    except EmptyResultSet:
        # Django writes no SQL for what it knows to be empty, and the statement needs columns of the right types.
        nothing = (f"{'created_at' if name == 'written_at' else 'id'} AS {name}" for name in columns)
        return f"SELECT {', '.join(nothing)} FROM {Post._meta.db_table} WHERE FALSE", ()
    return sql, params


def _clauses(
    since: datetime | None, grouping: str | Sequence[datetime] | None, connection: BaseDatabaseWrapper
) -> dict[str, str]:
    is_new = "TRUE" if since is None else f"debut >= {time_literal(since, connection)}"
    scopes = [{"bucket": "CAST(NULL AS BIGINT)", "rows": "found WHERE TRUE", "keys": "2"}]
    if isinstance(grouping, str):
        bucket, rows = _GROUPED_ROWS[grouping]
        scopes.append({"bucket": bucket, "rows": rows, "keys": "1, 2"})
    elif grouping is not None:
        bucket = period_number_sql("written_at", grouping, connection)
        scopes.append({"bucket": bucket, "rows": "found WHERE TRUE", "keys": "1, 2"})
        is_new += f" AND (bucket IS NULL OR bucket = {period_number_sql('debut', grouping, connection)})"
    if connection.vendor == "postgresql":
        wait = "CAST(EXTRACT(EPOCH FROM replied_at - asked_at) * 1000000 AS BIGINT)"
    else:
        wait = f"{_sqlite_microseconds('replied_at')} - {_sqlite_microseconds('asked_at')}"
    may_materialize = connection.vendor == "postgresql" or sqlite3.sqlite_version_info >= (3, 35)
    return {
        "materialized": "MATERIALIZED" if may_materialize else "",
        "by_topic": "UNION ALL".join(_BY_TOPIC.format(**scope) for scope in scopes),
        "by_author": "UNION ALL".join(_BY_AUTHOR.format(**scope) for scope in scopes),
        "is_new": is_new,
        "wait": wait,
        "is_at_percentile": " OR ".join(f"place - (answered - 1) * {each} / 100 IN (0, 1)" for each in PERCENTILES),
    }


def _sqlite_microseconds(column: str) -> str:
    """SQLite's own date functions round to milliseconds."""
    return f"(STRFTIME('%%s', SUBSTR({column}, 1, 19)) * 1000000 + CAST(SUBSTR({column}, 21, 6) AS INTEGER))"


def _read_rows(rows: list[Any]) -> Aggregates:
    result = Aggregates()
    for kind, key, *values in rows:
        numbers = [int(value) for value in values]
        if kind in result.subjects:
            result.subjects[kind][key] = numbers[0]
            continue
        sums = result.sums[key]
        if kind == "topics":
            sums.posts, sums.active_topics, sums.topics, sums.solved_topics, sums.likes, sums.liked_posts = numbers
        elif kind == "authors":
            sums.authors, sums.new_authors, sums.new_author_posts = numbers[:3]
        else:
            sums.answered_topics, place, wait = numbers[:3]
            # A reply that was moved from another topic may be older than the first post.
            sums.waits[place] = max(wait, 0)
    return result
