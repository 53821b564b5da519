"""Streaming serialized posts as JSON, JSON Lines or CSV."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from postsfilter.results.serializer import field_names

SerializedPosts = Iterable[dict[str, Any]]

# Text that a spreadsheet would run as a formula. Spreadsheets skip leading white space, and some read full-width signs.
_FORMULA_START = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
# Unescaped, these would end a line for some JSON readers, or control a terminal.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def stream_jsonl(posts: SerializedPosts) -> Iterator[str]:
    for post in posts:
        yield _dump_json(post) + "\n"


def stream_json(posts: SerializedPosts) -> Iterator[str]:
    separator = "[\n"
    for post in posts:
        yield separator + _dump_json(post)
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def stream_csv(
    posts: SerializedPosts, exclude: Collection[str] = (), bom: bool = False, fields: Collection[str] = ()
) -> Iterator[str]:
    """Yield CSV lines of `fields`, by default a post's. `bom` adds the byte order mark that Excel needs for UTF-8."""
    # `writerow` returns what `write` returns, so with this stand-in for a file it returns the line.
    # All text is quoted, so that a spreadsheet that splits on semicolons cannot start a cell in the middle of it.
    writer = csv.writer(SimpleNamespace(write=str), quoting=csv.QUOTE_NONNUMERIC)
    names = [name for name in fields or field_names() if name not in exclude]
    yield ("\ufeff" if bom else "") + writer.writerow(names)
    for post in posts:
        yield writer.writerow([_format_csv_cell(post.get(name)) for name in names])


def _dump_json(post: dict[str, Any]) -> str:
    text = json.dumps(post, ensure_ascii=False, cls=DjangoJSONEncoder)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _format_csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "'" + value if isinstance(value, str) and _FORMULA_START.match(value) else value
