"""The COPY blocks of a backup's SQL. The SQL is read, never executed."""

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
from postsfilter.sources.discourse import settings, site
from postsfilter.sources.errors import SourceError
from postsfilter.sources.spellings import Names
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

_COPY = re.compile(r"COPY (?:(?P<schema>[^. ]+)\.)?(?P<table>\S+) +(?:\((?P<columns>.*)\) )?FROM stdin;", re.I)
_SEARCH_PATH = re.compile(r"SET search_path (?:=|TO) ([^,; ]+)", re.I)
_INSERT = re.compile(r'INSERT INTO (?:"?public"?\.)?"?(\w+)"? ', re.I)
_BANNER = re.compile(r"-- PostgreSQL database dump( complete)?", re.I)
_TIME_IN_NAME = re.compile(r"-([0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9]{6})-v[0-9]")
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(.)", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def read_tar(stream: io.BufferedReader, expansion: streams.Expansion, staging: Staging) -> None:
    try:
        file_name, file = _find_dump(stream, expansion.name)
        name = f"{expansion.name}/{file_name}"
        # Counted against the outer file too, or the two ratios would multiply.
        read_sql(expansion.unpacked(streams.gunzipped(file, streams.Expansion(name))), name, staging)
    except tarfile.TarError as error:
        raise SourceError.at(expansion.name, None, f"the tar file is cut off or damaged ({error}).") from None


def _find_dump(stream: io.BufferedReader, name: str) -> tuple[str, IO[bytes]]:
    reads_past_end = count()

    def stop_at_end(size: int) -> None:
        # To skip a member, tarfile reads on for as long as its header says, also where nothing is left.
        if not size and next(reads_past_end) > 10:
            raise tarfile.ReadError("unexpected end of data")

    try:
        tar = tarfile.TarFile.open(fileobj=io.BufferedReader(streams.Metered(stream, stop_at_end)), mode="r|")
        for member in tar:
            path = PurePosixPath(member.name.lower())
            is_dump = path.name in ("dump.sql.gz", "dump.sql") and "uploads" not in path.parts
            if is_dump and member.isfile() and (file := tar.extractfile(member)):
                return path.name, file
    except (ValueError, IndexError, OverflowError, RecursionError):
        raise tarfile.ReadError("bad header") from None
    raise SourceError.at(name, None, "a Discourse backup holds a dump.sql.gz, and this has none.")


def read_sql(stream: io.BufferedReader, name: str, staging: Staging) -> None:
    with closing(Tables("discourse", site.COLUMNS)) as tables:
        lines = streams.lines(stream, name)
        schema, is_open, number = "public", False, 0
        for number, line in lines:
            if copy := _COPY.fullmatch(line.rstrip()):
                table = copy["table"].strip('"').lower()
                wanted = (copy["schema"] or schema).strip('"').lower() == "public" and table in tables.wanted
                if wanted and not copy["columns"]:
                    raise SourceError.at(name, number, f"the COPY line of {table} names no columns.")
                columns = [column.strip(' "') for column in (copy["columns"] or "").split(",")]
                _read_block(_block(lines, name, table, number), name, table, columns, tables if wanted else None)
            elif search_path := _SEARCH_PATH.match(line):
                schema = search_path[1].strip("'")
            elif banner := _BANNER.match(line):
                is_open = not banner[1]
            elif line.strip() == "\\." or (line.startswith("COPY ") and "stdin" in line):
                raise SourceError.at(name, number, "a table's COPY line is damaged, here or above.")
            elif (insert := _INSERT.match(line)) and insert[1].lower() in tables.wanted:
                raise SourceError.at(name, number, "this dump has INSERTs. Make it without --inserts.")
        if is_open:
            raise SourceError.at(name, number, "the dump is cut off: pg_dump's closing comment is missing.")
        site.stage(tables, staging, name)
    if stamp := _TIME_IN_NAME.search(name):
        with suppress(ValueError):
            staging.forum.exported_at = staging.taken_at = datetime.strptime(f"{stamp[1]}Z", "%Y-%m-%d-%H%M%S%z")


def _block(lines: Iterator[tuple[int, str]], name: str, table: str, number: int) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if line.rstrip() == "\\.":
            return
        yield number, line
    raise SourceError.at(name, number, f"the dump is cut off in the middle of the table {table}.")


def _read_block(
    lines: Iterator[tuple[int, str]], name: str, table: str, columns: list[str], tables: Tables | None
) -> None:
    if tables is None:
        for _ in lines:
            pass
        return
    tables.declare(table, name)
    names = Names(tables.wanted[table])
    wanted = [(position, known) for position, column in enumerate(columns) if (known := names.find(column))]
    for number, line in lines:
        cells = line.split("\t")
        if len(cells) != len(columns):
            if not line.strip(" "):
                continue
            cause = f"this row of {table} has {len(cells)} columns, not {len(columns)}: it is cut off or damaged."
            raise SourceError.at(name, number, cause)
        values = {column: _unescape(cells[position]) for position, column in wanted}
        if settings.is_needed(table, values):
            tables.add(table, values, number)


def _unescape(cell: str) -> str | None:
    if cell.rstrip(" ") == "\\N":
        return None
    return (_ESCAPE.sub(_unescape_one, cell) if "\\" in cell else cell).replace("\0", "\ufffd")


def _unescape_one(escape: re.Match[str]) -> str:
    if escape[2]:
        return _ESCAPED.get(escape[2], escape[2])
    codes = escape[1].split("\\")[1:]
    encoded = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) & 0xFF for code in codes)
    return encoded.decode(errors="replace")
