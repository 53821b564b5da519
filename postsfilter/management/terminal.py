"""Formats text for a terminal: a table of posts, and errors with carets under the faulty part of the query."""

import re
import shutil
import unicodedata
from collections.abc import Sequence
from typing import Any

from postsfilter.language import Problem

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTEXT_CHARACTERS = 60


def printable(text: str) -> str:
    """Replace control characters, so that a user's text cannot control the terminal."""
    return _CONTROL.sub(" ", text)


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def format_problem(problem: Problem, query: str) -> str:
    """Return the message, then the line of the query with carets under the fragment."""
    message = printable(str(problem))
    if problem.start is None or problem.end is None:
        return message
    before = query[: problem.start].rpartition("\n")[2]
    fragment = query[problem.start : problem.end].partition("\n")[0]
    after = query[problem.start + len(fragment) :].partition("\n")[0]
    if len(before) > _CONTEXT_CHARACTERS:
        before = "…" + before[-_CONTEXT_CHARACTERS:]
    before, fragment = printable(before), _clip(printable(fragment), 2 * _CONTEXT_CHARACTERS)
    line = before + fragment + _clip(printable(after), _CONTEXT_CHARACTERS)
    return f"{message}\n  {line}\n  {' ' * _display_width(before)}{'^' * max(_display_width(fragment), 1)}"


def format_table(posts: Sequence[dict[str, Any]]) -> str:
    rows = [["ID", "DATE", "LIKES", "AUTHOR", "POST", "TOPIC"]]
    for post in posts:
        author = _clip(printable(post["username"] or "-"), 20)
        position = f"{post['topic_id']}/{post['post_number']}"
        date, likes = post["created_at"][:10], str(post["like_count"])
        rows.append([str(post["id"]), date, likes, author, position, post["topic_title"]])
    return _align(rows)


def format_topic_table(topics: Sequence[dict[str, Any]]) -> str:
    rows = [["ID", "STARTED", "REPLIES", "MATCHES", "TITLE"]]
    for topic in topics:
        counts = str(topic["reply_count"]), str(topic["match_count"])
        rows.append([str(topic["id"]), topic["created_at"][:10], *counts, topic["title"]])
    return _align(rows)


def _align(rows: list[list[str]]) -> str:
    """Pad the columns. The last is a title, which is cut to the terminal's width."""
    widths = [max(_display_width(row[column]) for row in rows) for column in range(len(rows[0]) - 1)]
    max_width = max(shutil.get_terminal_size((140, 24)).columns - sum(widths) - 2 * len(widths), 20)
    lines = []
    for *cells, title in rows:
        padded = [cell + " " * (size - _display_width(cell)) for cell, size in zip(cells, widths, strict=True)]
        lines.append("  ".join([*padded, _clip(printable(title), max_width)]))
    return "\n".join(lines)


def format_columns(rows: Sequence[Sequence[str]]) -> str:
    """Align a column of names to the left, and the columns of numbers after it to the right."""
    cells = [[_clip(printable(cell), _CONTEXT_CHARACTERS) for cell in row] for row in rows]
    widths = [max(map(_display_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for name, *numbers in cells:
        padded = (number.rjust(width) for number, width in zip(numbers, widths[1:], strict=True))
        lines.append("  ".join([name + " " * (widths[0] - _display_width(name)), *padded]).rstrip())
    return "\n".join(lines)


def _clip(text: str, max_width: int) -> str:
    if _display_width(text) <= max_width:
        return text
    text = text[:max_width]
    while _display_width(text) >= max_width:
        text = text[:-1]
    return text + "…"
