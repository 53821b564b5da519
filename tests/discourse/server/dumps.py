"""Reads and writes the state in pg_dump's plain format."""

import gzip
import re

from tests.discourse.server import schema

_COPY = re.compile(r"COPY (?:public\.)?(\w+) \((.*)\) FROM stdin;")
_ESCAPES = {"\\": "\\\\", "\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\v": "\\v"}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


def open_text(path, mode="r"):
    opener = gzip.open if str(path).endswith(".gz") else open
    return opener(path, f"{mode}t", encoding="utf-8", newline="\n")


def read_rows(path):
    """Yield the table and the values of each row, leaving out what the schema lacks."""
    table, columns = None, []
    with open_text(path) as lines:
        for line in (line.removesuffix("\n") for line in lines):
            if table is None:
                if copy := _COPY.fullmatch(line):
                    table, columns = copy[1], [column.strip(' "') for column in copy[2].split(",")]
            elif line == "\\.":
                table = None
            elif known := schema.TABLES.get(table):
                cells = zip(columns, line.split("\t"), strict=True)
                yield table, {name: _parse_cell(cell, known[name][0]) for name, cell in cells if name in known}


def _parse_cell(cell, kind):
    if cell == "\\N":
        return None
    return cell == "t" if kind == "flag" else re.sub(r"\\.", lambda escape: _UNESCAPES[escape[0]], cell)


def _format_cell(value):
    if isinstance(value, bool):
        return "t" if value else "f"
    return "\\N" if value is None else str(value).translate(_ESCAPE_TABLE)


def dump_tables(store):
    """Yield each table's CREATE statement, its COPY statement, and the lines that follow that."""
    for table in schema.installed_tables(store.dialect):
        columns = schema.TABLES[table]
        typed = ", ".join(f'"{name}" {schema.POSTGRES_TYPES[kind]}' for name, (kind, _) in columns.items())
        names = ", ".join(f'"{name}"' for name in columns)
        lines = ("\t".join(map(_format_cell, row)) + "\n" for row in store.connection.execute(f"SELECT * FROM {table}"))
        yield f"CREATE TABLE public.{table} ({typed});", f"COPY public.{table} ({names}) FROM stdin;", lines


def write(store, path):
    with store.transaction(), open_text(path, "w") as file:
        file.write("--\n-- PostgreSQL database dump\n--\n\n")
        for create, copy, lines in dump_tables(store):
            file.write(f"{create}\n{copy}\n")
            file.writelines(lines)
            file.write("\\.\n\n")
        file.write("--\n-- PostgreSQL database dump complete\n--\n")
