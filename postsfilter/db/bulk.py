"""Writing many rows at once. The ORM's bulk methods spend most of their time on model instances."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from postsfilter.db.connection import forum_connection
from postsfilter.db.internals import compile_select

Row = Mapping[str, Any]

# Where a table has a trigger, SQLite journals each page that a statement touches, so insert many rows in each.
_ROWS_PER_INSERT = 200


def insert_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Insert rows that all have the same keys, which are attribute names. Other fields take their defaults."""
    if not rows:
        return
    defaults = {
        field.attname: field.get_default()
        for field in model._meta.concrete_fields
        if field.attname not in rows[0] and not field.primary_key
    }
    names = [*rows[0], *defaults]
    values = _to_db_values(model, names, ({**row, **defaults} for row in rows) if defaults else rows)
    connection = forum_connection()
    target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, names))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            insert_into_sqlite(connection.connection, target, list(values))


def insert_into_sqlite(
    database: sqlite3.Connection, target: str, values: Sequence[Sequence[Any]], max_rows: int = _ROWS_PER_INSERT
) -> None:
    """Insert with only two distinct statements, because each cached statement keeps its last values in memory."""
    width = len(values[0])
    step = min(max_rows, database.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // width)
    placeholders = f"({', '.join('?' * width)})"
    if batched_rows := len(values) - len(values) % step:
        batches = (list(chain.from_iterable(values[start : start + step])) for start in range(0, batched_rows, step))
        database.executemany(f"INSERT INTO {target} VALUES {', '.join([placeholders] * step)}", batches)
    database.executemany(f"INSERT INTO {target} VALUES {placeholders}", values[batched_rows:])


def insert_selected(model: type[models.Model], source: models.QuerySet[Any], **columns: Any) -> None:
    """Insert a row for each of the queryset's, inside the database. Each column is a field's name or an expression."""
    try:
        sql, params, _ = compile_select(source.order_by().values_list(*columns.values()))
    except EmptyResultSet:
        return
    connection = forum_connection()
    with connection.cursor() as cursor:
        names = ", ".join(map(connection.ops.quote_name, columns))
        cursor.execute(f"INSERT INTO {model._meta.db_table} ({names}) {sql}", list(params))


def update_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Update rows by their `id`. All must have the same keys."""
    if not rows:
        return
    names = [name for name in rows[0] if name != "id"]
    connection = forum_connection()
    assignments = ", ".join(f"{connection.ops.quote_name(name)} = %s" for name in names)
    with connection.cursor() as cursor:
        statement = f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"
        cursor.executemany(statement, list(_to_db_values(model, [*names, "id"], rows)))


def _time_converter(connection: BaseDatabaseWrapper) -> Callable[[datetime], Any]:
    zone = connection.timezone
    if connection.vendor == "sqlite" and zone:
        # The text that Django stores, without the checks that take most of its time.
        return lambda moment: str(moment.astimezone(zone).replace(tzinfo=None))
    return connection.ops.adapt_datetimefield_value


def _to_db_values(model: type[models.Model], names: list[str], rows: Iterable[Row]) -> Iterator[list[Any]]:
    """Convert the rows lazily, so that PostgreSQL stores one while the next is converted."""
    connection = forum_connection()
    converters: dict[int, Callable[[Any], Any]] = {}
    for position, field in enumerate(map(model._meta.get_field, names)):
        if isinstance(field, models.DateTimeField):
            converters[position] = _time_converter(connection)
        elif isinstance(field, models.JSONField):
            converters[position] = partial(field.get_db_prep_save, connection=connection)
    for row in rows:
        values = [row[name] for name in names]
        for position, convert in converters.items():
            if values[position] is not None:
                values[position] = convert(values[position])
        yield values
