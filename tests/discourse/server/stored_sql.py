"""Runs a Data Explorer query: its parameters, and its SQL on SQLite or PostgreSQL."""

import re
import sqlite3
from datetime import datetime

from tests.discourse.server import dumps, schema
from tests.discourse.server.text import Time, iso, to_time

_DECLARATION = re.compile(r"\s*--\s*([a-zA-Z_ ]+?)\s*:([a-z_]+)\s*(?:=\s+(.*?)\s*)?")
_PARSERS = {
    **dict.fromkeys(("int", "integer", "bigint"), int),
    **dict.fromkeys(("string", "text"), str),
    **dict.fromkeys(("date", "datetime", "timestamp"), to_time),
    "double": float,
    "boolean": lambda text: bool(re.search("[ty1]", text, re.IGNORECASE)),
    "int_list": lambda text: [int(part) for part in text.split(",")],
    "string_list": lambda text: text.split(","),
}
_STRING = r"'(?:[^']|'')*'"
_PARAMETER = re.compile(rf"{_STRING}|--[^\n]*|(?<!:):([a-zA-Z_]\w*)")
_POSTGRES_SYNTAX = re.compile(
    rf"""(?P<operand>(?:{_STRING}|[\w."]+))::(?P<type>\w+)|{_STRING}|"(?P<name>[^"]*)"|(?P<schema>\bpublic\.)"""
)


class QueryError(Exception):
    pass


def declarations(sql):
    """A line that is not a declaration ends the block, and a declaration of an unknown type is skipped."""
    block = re.split(r"(?m)^\s*--\s*\[params\]\s*?$\n?", sql, maxsplit=1)[1:]
    for line in block[0].splitlines() if block else ():
        if not (match := _DECLARATION.fullmatch(line)):
            return
        words = match[1].split()
        kind = "".join(word for word in words if word != "null")
        if kind in _PARSERS:
            yield {"identifier": match[2], "type": kind, "default": match[3], "nullable": "null" in words}


def _parse_value(declaration, given):
    name, kind = declaration["identifier"], declaration["type"]
    text = str(declaration["default"] or "" if given.get(name) is None else given[name])
    if not text.strip() and not declaration["nullable"]:
        raise QueryError(f"Missing parameter {name} of type {kind}")
    try:
        return None if text.strip() in ("", "#null") else _PARSERS[kind](text)
    except ValueError:
        raise QueryError(f"'{text}' is an invalid {kind}") from None


def _to_literal(value):
    if isinstance(value, list):
        return ", ".join(map(_to_literal, value))
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    # The brackets keep a minus sign from starting a comment.
    return "NULL" if value is None else f"({value})" if value < 0 else str(value)


def run(forum, sql, given, limit):
    """Return the column names and the rows."""
    if ";" in sql:
        raise QueryError("No semicolons allowed in Data Explorer queries.")
    values = {each["identifier"]: _parse_value(each, given) for each in declarations(sql)}

    def substitute(match):
        return _to_literal(values[match[1]]) if match[1] in values else "" if match[0].startswith("--") else match[0]

    statement = f"WITH query AS (\n{_PARAMETER.sub(substitute, sql)}\n) SELECT * FROM query LIMIT {limit}"
    url = forum.config("explorer_database")
    columns, rows = _run_on_postgres(forum, url, statement) if url else _run_on_sqlite(forum, statement)
    return columns, [[iso(cell) if isinstance(cell, Time) else cell for cell in row] for row in rows]


def _to_sqlite(match):
    if match["type"]:
        return f"CAST({_POSTGRES_SYNTAX.sub(_to_sqlite, match['operand'])} AS {match['type']})"
    # SQLite would read an unknown name in double quotes as a string, instead of failing.
    return f"`{match['name']}`" if match["name"] else "" if match["schema"] else match[0]


def _run_on_sqlite(forum, statement):
    tables = schema.installed_tables(forum.dialect)
    rows = ", ".join(f"('public', '{table}', '{column}')" for table in tables for column in schema.TABLES[table])
    catalogue = f"information_schema_columns (table_schema, table_name, column_name) AS (VALUES {rows})"
    statement = re.sub(r"(?i)\binformation_schema\.columns\b", "information_schema_columns", statement)
    statement = f"WITH {catalogue}, {_POSTGRES_SYNTAX.sub(_to_sqlite, statement).removeprefix('WITH')}"

    def authorize(action, table, *details):
        is_absent = action == sqlite3.SQLITE_READ and table not in tables
        is_absent = is_absent and (table in schema.TABLES or table.startswith(("_", "sqlite_", "pragma_")))
        return sqlite3.SQLITE_DENY if is_absent else sqlite3.SQLITE_OK

    forum.connection.set_authorizer(authorize)
    try:
        cursor = forum.connection.execute(statement)
        return [column[0] for column in cursor.description], cursor.fetchall()
    except sqlite3.Error as error:
        raise QueryError(f"ERROR: {error}") from None
    finally:
        forum.connection.set_authorizer(None)


def _run_on_postgres(forum, url, statement):
    """A database with no posts table gets a copy of the state, which lasts for this one query."""
    import psycopg

    with psycopg.connect(url) as connection, connection.transaction(force_rollback=True):
        if connection.execute("SELECT to_regclass('public.posts')").fetchone()[0] is None:
            for create, copy_statement, lines in dumps.dump_tables(forum):
                connection.execute(create)
                with connection.cursor().copy(copy_statement) as copy:
                    copy.write("".join(lines))
        connection.execute("SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = 10000")
        try:
            cursor = connection.execute(statement)
        except psycopg.Error as error:
            raise QueryError(f"ERROR: {error}") from None
        return [column.name for column in cursor.description], [list(map(_from_postgres, row)) for row in cursor]


def _from_postgres(cell):
    if isinstance(cell, datetime):
        return Time(to_time(cell))
    return cell if isinstance(cell, int | float | list | dict | None) else str(cell)
