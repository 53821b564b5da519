"""Refusing markup that is short to write but ruinous to render."""

import re
from collections import defaultdict

from postsfilter.errors import InvalidInput

MAX_TABLE_CELLS = 20_000
MAX_LINK_CHARACTERS = 2_000_000
_MAX_NESTING_COST = 3_000_000
# Below this size, nothing can cost much.
_SMALL = 2_000

_TAG = re.compile(r"""<(/?)([a-zA-Z][^\s/<>]*)(?:"[^"]*+"|'[^']*+'|[^<>"'])*+>?""")
_VOID = {"area", "br", "col", "hr", "img", "input", "source", "wbr"}
# Left open, these are repeated in every later block, attributes and all.
_FORMATTING = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}


class TooComplex(InvalidInput):
    pass


def check_tables(raw: str) -> None:
    """Markdown fills a short row up to its header's width, so cells can far outnumber characters."""
    cells = width = 0
    for line in raw.splitlines() if "|" in raw else ():
        if not line.strip():
            width = 0
        elif "-" in line and not line.strip(" \t|:->"):
            width = max(width, line.count("|") + 1)
        cells += width
    if cells > MAX_TABLE_CELLS:
        raise TooComplex(f"A post's tables may have at most {MAX_TABLE_CELLS:,} cells.")


def check_nesting(html: str) -> None:
    """An HTML parser's work for each tag grows with the tags that are open."""
    open_tags: dict[str, list[int]] = defaultdict(list)
    cost = load = 0
    for tag in _TAG.finditer(html) if len(html) > _SMALL else ():
        name = tag[2].lower()
        if tag[1]:
            load -= open_tags[name].pop() if open_tags[name] else 0
        elif name not in _VOID:
            open_tags[name].append(len(tag[0]) if name in _FORMATTING else 1)
            load += open_tags[name][-1]
        cost += load
        if cost > _MAX_NESTING_COST:
            raise TooComplex("This post's HTML nests too deep, or leaves too many tags open.")
