"""Serialized posts as JSON, JSON Lines or CSV, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from postsfilter.results.serializer import field_names

Serialized = Iterable[dict[str, Any]]

# Spreadsheets skip leading white space, and some read the full-width signs as well.
_FORMULA_START = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def as_jsonl(posts: Serialized) -> Iterator[str]:
    for post in posts:
        yield _json(post) + "\n"


def as_json(posts: Serialized) -> Iterator[str]:
    separator = "[\n"
    for post in posts:
        yield separator + _json(post)
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def as_csv(posts: Serialized, left_out: Collection[str] = (), bom: bool = False) -> Iterator[str]:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark."""
    names = [name for name in field_names() if name not in left_out]
    yield ("\ufeff" if bom else "") + _csv_line(names)
    for post in posts:
        yield _csv_line([_csv_cell(post.get(name)) for name in names])


def _json(post: dict[str, Any]) -> str:
    # Left as they are, these would end a line for some readers, or steer a terminal.
    return re.sub(
        "[\x7f-\x9f\u2028\u2029]",
        lambda found: f"\\u{ord(found[0]):04x}",
        json.dumps(post, ensure_ascii=False, cls=DjangoJSONEncoder),
    )


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "'" + value if isinstance(value, str) and _FORMULA_START.match(value) else value


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    # Quoted, so that where a spreadsheet splits on semicolons, no piece of a text starts a cell.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()
