"""Counting posts by period, author, category and tag in one pass over them, which the ORM cannot write."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import Expression, F, QuerySet

from postsfilter.db.connection import memory_for_pass
from postsfilter.db.internals import compile_select
from postsfilter.models import Member, Post, Topic, TopicTag

# Each row has one of the keys, and NULL for the others.
_COUNTS = {
    "postgresql": """
        SELECT of_period, of_topic, of_author, COUNT(*) FROM found
        GROUP BY GROUPING SETS (of_period, of_topic, of_author)
    """,
    "sqlite": """
        SELECT of_period, NULL, NULL, COUNT(*) FROM found GROUP BY 1
        UNION ALL SELECT NULL, of_topic, NULL, COUNT(*) FROM found GROUP BY 2
        UNION ALL SELECT NULL, NULL, of_author, COUNT(*) FROM found GROUP BY 3
    """,
}
# Both databases evaluate a WITH clause only once, however often it is read.
_SQL = f"""
WITH found AS ({{posts}}), counts (of_period, of_topic, of_author, posts) AS ({{counts}})
SELECT 'periods', of_period, posts FROM counts WHERE of_period IS NOT NULL
UNION ALL
SELECT 'categories', category_id, SUM(posts) FROM counts JOIN {Topic._meta.db_table} ON id = of_topic
WHERE category_id IS NOT NULL GROUP BY 2
UNION ALL
SELECT 'tags', tag_id, SUM(posts) FROM counts JOIN {TopicTag._meta.db_table} ON topic_id = of_topic GROUP BY 2
UNION ALL
SELECT * FROM (
    SELECT 'authors', of_author, posts FROM counts JOIN {Member._meta.db_table} ON id = of_author
    WHERE NOT deleted ORDER BY 3 DESC, 2 LIMIT %s
) AS leading_authors
"""


@dataclass(frozen=True)
class GroupCounts:
    """Post counts by period number or by id. They include hidden tags, so get the names through the guardian."""

    periods: dict[int, int]
    categories: dict[int, int]
    tags: dict[int, int]
    authors: dict[int, int]


def count_groups(posts: QuerySet[Post], period: Expression, max_authors: int) -> GroupCounts:
    rows = posts.order_by().values(of_topic=F("topic_id"), of_author=F("author_id"), of_period=period)
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    with suppress(EmptyResultSet), memory_for_pass(rows.db), connections[rows.db].cursor() as cursor:
        sql, params, _ = compile_select(rows)
        cursor.execute(_SQL.format(posts=sql, counts=_COUNTS[cursor.db.vendor]), [*params, max_authors])
        for kind, key, count in cursor.fetchall():
            counts[kind][key] = int(count)
    return GroupCounts(counts["periods"], counts["categories"], counts["tags"], counts["authors"])
