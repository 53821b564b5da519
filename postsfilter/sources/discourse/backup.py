"""Reads the COPY blocks of a Discourse backup's SQL dump. The SQL is never executed."""

import io
import re
import tarfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from itertools import count
from pathlib import PurePosixPath
from typing import IO

from postsfilter.sources import streams
from postsfilter.sources.built_ins import is_tar
from postsfilter.sources.discourse import converter, settings
from postsfilter.sources.errors import SourceError
from postsfilter.sources.opening import OpenedSource
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

_COPY = re.compile(r"COPY (?:(?P<schema>[^. ]+)\.)?(?P<table>\S+) +(?:\((?P<columns>.*)\) )?FROM stdin;", re.I)
_SEARCH_PATH = re.compile(r"SET search_path (?:=|TO) ([^,; ]+)", re.I)
_INSERT = re.compile(r'INSERT INTO (?:"?public"?\.)?"?(\w+)"? ', re.I)
_BANNER = re.compile(r"-- PostgreSQL database dump( complete)?", re.I)
_TIME_IN_NAME = re.compile(r"-([0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9]{6})-v[0-9]")
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(.)", re.DOTALL)
_CONTROL_CHARACTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def read(source: OpenedSource, staging: Staging) -> None:
    if not is_tar(source):
        _read_sql(source.open(), source.location, staging)
        return
    try:
        file_name, file = _find_dump(source.open(), source.location)
        name = f"{source.location}/{file_name}"
        # The dump counts against the outer file's limit too, or the two ratios would multiply.
        stream = source.expansion.watch_unpacked(streams.gunzip(file, streams.ExpansionGuard(name)))
        _read_sql(stream, name, staging)
    except tarfile.TarError as error:
        raise SourceError.at(source.location, None, f"the tar file is cut off or damaged ({error}).") from None


def _find_dump(stream: io.BufferedReader, name: str) -> tuple[str, IO[bytes]]:
    reads_past_end = count()

    def stop_at_end(size: int) -> None:
        # To skip a member, tarfile reads on for as long as its header says, even past the end of the file.
        if not size and next(reads_past_end) > 10:
            raise tarfile.ReadError("unexpected end of data")

    try:
        tar = tarfile.TarFile.open(fileobj=io.BufferedReader(streams.CountingReader(stream, stop_at_end)), mode="r|")
        for member in tar:
            path = PurePosixPath(member.name.lower())
            is_dump = path.name in ("dump.sql.gz", "dump.sql") and "uploads" not in path.parts
            if is_dump and member.isfile() and (file := tar.extractfile(member)):
                return path.name, file
    except (ValueError, IndexError, OverflowError, RecursionError):
        raise tarfile.ReadError("bad header") from None
    raise SourceError.at(name, None, "a Discourse backup holds a dump.sql.gz, and this has none.")


def _read_sql(stream: io.BufferedReader, name: str, staging: Staging) -> None:
    with closing(Tables("discourse", converter.COLUMNS)) as tables:
        lines = streams.read_lines(stream, name)
        schema, awaits_closing_comment, number = "public", False, 0
        for number, line in lines:
            if copy := _COPY.fullmatch(line.rstrip()):
                table = copy["table"].strip('"').lower()
                is_needed = (copy["schema"] or schema).strip('"').lower() == "public" and table in tables.columns
                if is_needed and not copy["columns"]:
                    raise SourceError.at(name, number, f"the COPY line of {table} names no columns.")
                columns = [column.strip(' "') for column in (copy["columns"] or "").split(",")]
                _read_block(lines, name, number, table, columns, tables if is_needed else None)
            elif search_path := _SEARCH_PATH.match(line):
                schema = search_path[1].strip("'")
            elif banner := _BANNER.match(line):
                awaits_closing_comment = not banner[1]
            elif line.strip() == "\\." or (line.startswith("COPY ") and "stdin" in line):
                raise SourceError.at(name, number, "a table's COPY line is damaged, here or above.")
            elif (insert := _INSERT.match(line)) and insert[1].lower() in tables.columns:
                raise SourceError.at(name, number, "this dump has INSERTs. Make it without --inserts.")
        if awaits_closing_comment:
            raise SourceError.at(name, number, "the dump is cut off: pg_dump's closing comment is missing.")
        converter.stage(tables, staging, name)
    if timestamp := _TIME_IN_NAME.search(name):
        with suppress(ValueError):
            staging.forum.exported_at = staging.captured_at = datetime.strptime(f"{timestamp[1]}Z", "%Y-%m-%d-%H%M%S%z")


def _read_block(
    lines: Iterator[tuple[int, str]], name: str, number: int, table: str, columns: list[str], tables: Tables | None
) -> None:
    """Read the rows that follow a COPY line. Without `tables`, skip them."""
    if tables is not None:
        tables.declare(table, name)
        names = NameMatcher(tables.columns[table])
        positions = [(position, known) for position, column in enumerate(columns) if (known := names.find(column))]
    for number, line in lines:
        if line.rstrip() == "\\.":
            return
        if tables is None:
            continue
        cells = line.split("\t")
        if len(cells) == len(columns):
            values = {column: _unescape(cells[position]) for position, column in positions}
            if settings.is_row_needed(table, values):
                tables.add(table, values, number)
        elif line.strip(" "):
            cause = f"this row of {table} has {len(cells)} columns, not {len(columns)}: it is cut off or damaged."
            raise SourceError.at(name, number, cause)
    raise SourceError.at(name, number, f"the dump is cut off in the middle of the table {table}.")


def _unescape(cell: str) -> str | None:
    if cell.rstrip(" ") == "\\N":
        return None
    return (_ESCAPE.sub(_decode_escape, cell) if "\\" in cell else cell).replace("\0", "\ufffd")


def _decode_escape(escape: re.Match[str]) -> str:
    if escape[2]:
        return _CONTROL_CHARACTERS.get(escape[2], escape[2])
    codes = escape[1].split("\\")[1:]
    encoded = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) & 0xFF for code in codes)
    return encoded.decode(errors="replace")
