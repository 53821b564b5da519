"""Writing many rows at once. The ORM's bulk methods spend most of their time on model instances."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db import models

from postsfilter.database import forum_connection

Row = Mapping[str, Any]


def insert_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Rows share their keys, which are attribute names. Other fields take their defaults."""
    if not rows:
        return
    defaults = {
        field.attname: field.get_default()
        for field in model._meta.concrete_fields
        if field.attname not in rows[0] and not field.primary_key
    }
    names = [*rows[0], *defaults]
    values = _prepared(model, names, [{**row, **defaults} for row in rows])
    connection = forum_connection()
    target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, names))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", values)


def update_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Rows share their keys, one of which is `id`."""
    if not rows:
        return
    names = [name for name in rows[0] if name != "id"]
    connection = forum_connection()
    assignments = ", ".join(f"{connection.ops.quote_name(name)} = %s" for name in names)
    with connection.cursor() as cursor:
        statement = f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"
        cursor.executemany(statement, _prepared(model, [*names, "id"], rows))


def _prepared(model: type[models.Model], names: list[str], rows: Sequence[Row]) -> list[list[Any]]:
    connection = forum_connection()
    converters: list[tuple[int, Callable[..., Any]]] = [
        (position, field.get_db_prep_save)
        for position, field in enumerate(map(model._meta.get_field, names))
        if isinstance(field, models.DateTimeField | models.JSONField)
    ]
    prepared = [[row[name] for name in names] for row in rows]
    for values in prepared:
        for position, convert in converters:
            if values[position] is not None:
                values[position] = convert(values[position], connection)
    return prepared
