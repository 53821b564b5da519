"""Statements that every page runs, compiled once. The ORM takes longer to compile one than the database to answer.

Only SQL text is kept. Tests are still written as `Q`, and rows are read afresh.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet, FullResultSet
from django.db import connections
from django.db.models import Model, Q, QuerySet
from django.db.models.expressions import RawSQL

from postsfilter.db.expressions import ConditionField

_HOLE = "the tests"


class Sql(NamedTuple):
    """A test of the tables under their own names."""

    text: str
    parameters: Sequence[Any] = ()

    def inside(self, template: str) -> "Sql":
        return Sql(template.format(self.text), self.parameters)


def compile_q(model: type[Model], test: Q) -> Sql:
    rows = model._base_manager.filter(test)
    try:
        return Sql(*rows.query.get_compiler(rows.db).compile(rows.query.where))
    except EmptyResultSet:
        return Sql("FALSE")
    except FullResultSet:
        return Sql("TRUE")


def and_all(tests: Sequence[Sql]) -> Sql:
    text = " AND ".join(f"({test.text})" for test in tests if test.text != "TRUE")
    return Sql(text or "TRUE", [parameter for test in tests for parameter in test.parameters])


def columns(model: type[Model], without: Iterable[str] = ()) -> list[str]:
    """In the order that `Model.from_db` takes them."""
    return [field.attname for field in model._meta.concrete_fields if field.attname not in without]


class CompiledStatement:
    """A `values_list` that lacks its filter. It must hold no value of its own, and join every table that is tested."""

    def __init__(self, make: Callable[[], QuerySet[Any, Any]]) -> None:
        self._make = make
        self._by_database: dict[str, tuple[list[str], list[Any]]] = {}

    @cached_property
    def _queryset(self) -> QuerySet[Any, Any]:
        return self._make().filter(RawSQL(_HOLE, [], ConditionField()))

    @property
    def database(self) -> str:
        return self._queryset.db

    def rows(self, *tests: Q | Sql, limit: int | None = None, offset: int = 0) -> list[Any]:
        database = self.database
        rows = _run(database, self._filled(database, tests, limit, offset))
        compiler: Any = self._queryset.query.get_compiler(database)
        converters = compiler.get_converters(self._by_database[database][1])
        return list(compiler.apply_converters(rows, converters)) if converters else rows

    def count(self, *tests: Q | Sql, most: int | None = None) -> int:
        database = self.database
        found = self._filled(database, tests, most, 0)
        return int(_run(database, found.inside("SELECT COUNT(*) FROM ({}) AS found"))[0][0])

    def _filled(self, database: str, tests: Sequence[Q | Sql], limit: int | None, offset: int) -> Sql:
        if database not in self._by_database:
            compiler = self._queryset.query.clone().get_compiler(database)
            sql, () = compiler.as_sql()
            self._by_database[database] = sql.split(_HOLE), [column for column, _, _ in compiler.select]
        model = self._queryset.model
        where = and_all([compile_q(model, test) if isinstance(test, Q) else test for test in tests])
        ending = "" if limit is None else f" LIMIT {limit:d} OFFSET {offset:d}"
        return Sql(where.text.join(self._by_database[database][0]) + ending, where.parameters)


def _run(database: str, statement: Sql) -> list[Any]:
    with connections[database].cursor() as cursor:
        if connections[database].vendor == "postgresql":
            _parse_times_natively(cursor)
        cursor.execute(statement.text, list(statement.parameters))
        return list(cursor.fetchall())


def _parse_times_natively(cursor: Any) -> None:
    """Django's own parser is written in Python, and takes a tenth of a page's time."""
    from psycopg import adapters, pq

    oid = adapters.types["timestamptz"].oid
    cursor.adapters.register_loader(oid, adapters.get_loader(oid, pq.Format.TEXT))
