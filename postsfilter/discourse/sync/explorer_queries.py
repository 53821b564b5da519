"""Reads Discourse's tables through stored queries of its Data Explorer plugin."""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

from postsfilter.discourse.client import Client
from postsfilter.discourse.errors import Refused, TooLarge, Unavailable
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.cursor import Cursor
from postsfilter.sources.discourse.converter import MIRRORED_ARCHETYPES

MAX_ROWS = 10_000

# Newer versions have another prefix. They redirect reads to it, and still take writes here.
_QUERIES = "/admin/plugins/explorer/queries"
_DESCRIPTION = "PostsFilter reads the forum through this query. If you delete it, the next sync makes it again."
_MIN_ROWS = 100
_HIGHEST_ID = 2**62
_NAME = re.compile(r"[a-z_][a-z0-9_]*")

_MIRRORED = f"m.archetype IN ({', '.join(map(repr, MIRRORED_ARCHETYPES))})"
_IN_MIRRORED_TOPIC = "EXISTS (SELECT 1 FROM topics m WHERE m.id = {}.topic_id AND " + _MIRRORED + ")"
_HAS_MIRRORED_POST = f"EXISTS (SELECT 1 FROM posts p WHERE p.user_id = t.id AND {_IN_MIRRORED_TOPIC.format('p')})"
# Private messages, and those who have only sent one by e-mail, never leave the forum.
_CONDITIONS = {
    "topics": _MIRRORED.replace("m.", "t."),
    "users": f"(NOT t.staged OR {_HAS_MIRRORED_POST})",
}

_COLUMNS_SQL = """-- [params]
-- bigint :skipped = 0
SELECT CAST(table_name AS text) AS a, CAST(column_name AS text) AS b, CAST(COUNT(*) OVER () AS text) AS total
FROM information_schema.columns WHERE table_schema = 'public' AND table_name IN ({})
ORDER BY 1, 2 LIMIT 10000 OFFSET :skipped"""

Row = dict[str, str | None]


class QueryGone(Unavailable):
    """A stored query has been deleted, or the plugin has been switched off."""


def is_available(client: Client) -> bool:
    try:
        return isinstance(client.get(f"{_QUERIES}.json"), dict)
    except Refused:
        return False


class Explorer:
    """Each query's name ends in a digest of its SQL, so that two sites or versions never change each other's."""

    def __init__(self, client: Client, cursor: Cursor) -> None:
        self._client, self._cursor = client, cursor

    def prepare(self, wanted: dict[str, set[str]]) -> None:
        """Store a query for each of these tables that the forum has, with those of the columns that it has."""
        existing = self._list_queries()
        present = self._fetch_columns(wanted, existing)
        if not {"topics", "posts", "users"} <= present.keys():
            raise Unavailable("Data Explorer does not show Discourse's tables.")
        self._cursor.query_ids = {
            table: self._store(table, _build_sql(table, wanted[table], columns), existing)
            for table, columns in sorted(present.items())
            if "id" in columns
        }

    def _fetch_columns(self, tables: Iterable[str], existing: dict[str, int]) -> dict[str, set[str]]:
        """Each row has the total, because a column that went missing, such as `hidden`, would reveal posts."""
        names = ", ".join(repr(table) for table in sorted(tables) if _NAME.fullmatch(table))
        query_id = self._store("columns", _COLUMNS_SQL.format(names), existing)
        rows: list[list[str]] = []
        while not rows or len(rows) < int(rows[0][2]):
            if not (page := self._run(query_id, {"skipped": len(rows)}, MAX_ROWS)["rows"]):
                raise Unavailable("Data Explorer's list of columns is cut off.")
            rows += page
        columns: dict[str, set[str]] = {}
        for table, column, _ in rows:
            columns.setdefault(table, set()).add(column)
        return columns

    def _list_queries(self) -> dict[str, int]:
        ids: dict[str, int] = {}
        seen: set[int] = set()
        while True:
            answer = self._client.get(f"{_QUERIES}.json", {"filter": "PostsFilter", "offset": len(seen)})
            new = [query for query in parse(answer, list[dict[str, Any]], "queries") if query["id"] not in seen]
            seen.update(query["id"] for query in new)
            ids |= {query["name"]: query["id"] for query in new}
            if not (new and answer.get("load_more_queries")):
                return ids

    def _store(self, table: str, sql: str, existing: dict[str, int]) -> int:
        name = f"PostsFilter: {table} ({blake2b(sql.encode(), digest_size=4).hexdigest()})"
        if name in existing:
            return existing[name]
        # Older versions ignore the SQL of a new query. It gets its name last, so that a half-made one is never used.
        fields = {"name": "PostsFilter: unfinished", "description": _DESCRIPTION, "sql": sql}
        query_id = parse(self._client.request("POST", _QUERIES, body={"query": fields}), int, "query", "id")
        self._client.request(
            "PUT", f"{_QUERIES}/{query_id}", body={"query": fields | {"name": name}}, is_repeatable=True
        )
        return query_id

    def _run(self, query_id: int, params: dict[str, int], limit: int) -> dict[str, Any]:
        body = {"params": json.dumps({name: str(value) for name, value in params.items()}), "limit": limit}
        answer = self._client.request("POST", f"{_QUERIES}/{query_id}/run", body=body, is_repeatable=True)
        parse(answer, list[str], "columns")
        parse(answer, list[list[str | None]], "rows")
        return parse(answer, dict[str, Any])

    def has(self, table: str) -> bool:
        return table in self._cursor.query_ids

    def fetch_page(self, table: str, before: int | None, topic_ids: Iterable[int] = ()) -> list[Row]:
        """Return rows below this id, the newest first. With `topic_ids`, only those within the range of these."""
        ids = list(topic_ids)
        params = {"before": _HIGHEST_ID if before is None else before}
        params |= {"lowest_topic": min(ids, default=0), "highest_topic": max(ids, default=_HIGHEST_ID)}
        while True:
            limit = self._cursor.row_limit or MAX_ROWS
            try:
                answer = self._run(self._cursor.query_ids[table], params, limit)
            except (TooLarge, Refused) as error:
                if isinstance(error, Refused) and error.is_absence:
                    raise QueryGone(str(error)) from None
                # A query that takes over ten seconds is refused with 422.
                if limit <= _MIN_ROWS or (isinstance(error, Refused) and error.status not in (400, 422)):
                    raise
                self._cursor.row_limit = limit // 4
            else:
                columns = [column.removesuffix("_") for column in answer["columns"]]
                return [dict(zip(columns, row, strict=True)) for row in answer["rows"]]

    def fetch_all(self, table: str, topic_ids: Iterable[int] = ()) -> Iterator[Row]:
        """Only an empty page is the end, because the plugin cuts a result off silently at a limit of its own."""
        ids, before = list(topic_ids), None
        while rows := self.fetch_page(table, before, ids):
            yield from rows
            before = int(str(rows[-1]["id"]))


def _build_sql(table: str, wanted: set[str], present: set[str]) -> str:
    # The plugin looks up the objects of columns whose names end in user_id, topic_id or post_id, so each gets a suffix.
    names = sorted(name for name in (wanted | {"id"}) & present if _NAME.fullmatch(name))
    conditions = ["t.id < :before", *([_CONDITIONS[table]] if table in _CONDITIONS else [])]
    if "topic_id" in present:
        conditions.append(_IN_MIRRORED_TOPIC.format("t"))
    if table == "topic_tags":
        conditions.append("t.topic_id BETWEEN :lowest_topic AND :highest_topic")
    return "\n".join(
        [
            "-- [params]",
            *(f"-- bigint :{name} = 0" for name in ("before", "lowest_topic", "highest_topic")),
            "SELECT " + ", ".join(f'CAST(t."{name}" AS text) AS {name}_' for name in names),
            f"FROM {table} t",
            f"WHERE {' AND '.join(conditions)}",
            "ORDER BY t.id DESC",
        ]
    )
