"""Statements that every page runs, compiled once: the ORM takes longer to compile one than the database to answer it.

Only SQL text is cached. Filters are still written as `Q`, and rows are always read afresh.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet, FullResultSet
from django.db import connections, router
from django.db.models import Model, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.functional import cached_property

from postsfilter.db import internals
from postsfilter.db.expressions import ConditionField, list_ids

_PLACEHOLDER = "the filters go here"


class Sql(NamedTuple):
    """A piece of SQL and its parameters. It refers to tables by their own names, not by aliases."""

    text: str
    params: Sequence[Any] = ()

    def inside(self, template: str) -> "Sql":
        return Sql(template.format(self.text), self.params)


def compile_q(model: type[Model], test: Q) -> Sql:
    try:
        return Sql(*internals.compile_where(model._base_manager.filter(test)))
    except EmptyResultSet:
        return Sql("FALSE")
    except FullResultSet:
        return Sql("TRUE")


def compile_recurring_q(model: type[Model], test: Q) -> Sql:
    """`compile_q` for a test that many requests share. The test itself is the cache's key, so no entry can be stale."""
    return _compile_for(router.db_for_read(model), model, test)


@lru_cache(maxsize=256)
def _compile_for(_database: str, model: type[Model], test: Q) -> Sql:
    return compile_q(model, test)


def column_equals(model: type[Model], column: str, value: int | str) -> Sql:
    return Sql(f"{model._meta.db_table}.{column} = %s", [value])


def column_in(model: type[Model], column: str, ids: Iterable[int]) -> Sql:
    """As `in_ids`, without the ORM."""
    listed = list_ids(ids)
    return Sql(f"{model._meta.db_table}.{column} IN ({listed})" if listed else "FALSE")


def and_all(tests: Sequence[Sql]) -> Sql:
    text = " AND ".join(f"({test.text})" for test in tests if test.text != "TRUE")
    return Sql(text or "TRUE", [param for test in tests for param in test.params])


def column_names(model: type[Model], without: Iterable[str] = ()) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.attname not in without]


class CompiledStatement:
    """A `values_list` query that is compiled once, and given its filters each time that it runs.

    The queryset must have no SQL parameters, and must already join every table that a filter will refer to.
    """

    def __init__(self, get_queryset: Callable[[], QuerySet[Any, Any]]) -> None:
        self._get_queryset = get_queryset
        # For each database, the SQL on both sides of the placeholder, and the selected expressions.
        self._compiled: dict[str, tuple[list[str], list[Any]]] = {}

    @cached_property
    def _queryset(self) -> QuerySet[Any, Any]:
        return self._get_queryset().filter(RawSQL(_PLACEHOLDER, [], ConditionField()))

    @property
    def database(self) -> str:
        return self._queryset.db

    def rows(self, *tests: Q | Sql, limit: int | None = None, offset: int = 0) -> list[Any]:
        database = self.database
        rows = _execute(database, self._build(database, tests, limit, offset))
        return internals.convert_rows(self._queryset, database, self._compiled[database][1], rows)

    def count(self, *tests: Q | Sql, limit: int | None = None) -> int:
        return int(self.aggregate("COUNT(*)", *tests, limit=limit)[0])

    def aggregate(self, functions: str, *tests: Q | Sql, limit: int | None = None) -> Sequence[Any]:
        """The values of SQL's aggregate functions over the first `limit` rows."""
        database = self.database
        statement = self._build(database, tests, limit, 0).inside(f"SELECT {functions} FROM ({{}}) AS found")
        return tuple(_execute(database, statement)[0])

    def _build(self, database: str, tests: Sequence[Q | Sql], limit: int | None, offset: int) -> Sql:
        if database not in self._compiled:
            sql, (), selected = internals.compile_select(self._queryset.using(database))
            self._compiled[database] = sql.split(_PLACEHOLDER), selected
        where = and_all([compile_q(self._queryset.model, test) if isinstance(test, Q) else test for test in tests])
        limit_clause = "" if limit is None else f" LIMIT {limit:d} OFFSET {offset:d}"
        return Sql(where.text.join(self._compiled[database][0]) + limit_clause, where.params)


def _execute(database: str, statement: Sql) -> list[Any]:
    with connections[database].cursor() as cursor:
        if connections[database].vendor == "postgresql":
            from psycopg import adapters, pq

            # Use psycopg's own timestamp parser. Django's is written in Python, and takes a tenth of a page's time.
            oid = adapters.types["timestamptz"].oid
            cursor.adapters.register_loader(oid, adapters.get_loader(oid, pq.Format.TEXT))
        cursor.execute(statement.text, list(statement.params))
        return list(cursor.fetchall())
