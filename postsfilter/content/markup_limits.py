"""Refusing markup that is short to write but very slow to render."""

import re
from collections import defaultdict

from postsfilter.errors import InvalidInput

MAX_TABLE_CELLS = 20_000
MAX_LINK_CHARACTERS = 2_000_000
_MAX_NESTING_COST = 3_000_000
# Markdown or HTML of up to this many characters is never slow, and is not measured.
ALWAYS_FAST_CHARACTERS = 2_000

_TAG = re.compile(r"""<(/?)([a-zA-Z][^\s/<>]*)(?>(?:"[^"]*+"|'[^']*+'|[^<>"']++)*)>?""")
_VOID_TAGS = {"area", "br", "col", "hr", "img", "input", "source", "wbr"}
# If one of these is left open, an HTML parser repeats it in every later block, with all its attributes.
_FORMATTING_TAGS = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}


class TooComplex(InvalidInput):
    """The markup would take too long to render."""


def check_tables(raw: str) -> None:
    """Limit table cells. Markdown pads a short row to its header's width, so cells can far outnumber characters."""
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
    """Limit nesting. An HTML parser's work for each tag grows with the number of tags that are open."""
    open_tags: dict[str, list[int]] = defaultdict(list)
    cost = open_weight = 0
    for tag in _TAG.finditer(html) if len(html) > ALWAYS_FAST_CHARACTERS else ():
        name = tag[2].lower()
        if tag[1]:
            open_weight -= open_tags[name].pop() if open_tags[name] else 0
        elif name not in _VOID_TAGS:
            open_tags[name].append(len(tag[0]) if name in _FORMATTING_TAGS else 1)
            open_weight += open_tags[name][-1]
        cost += open_weight
        if cost > _MAX_NESTING_COST:
            raise TooComplex("This post's HTML nests too deep, or leaves too many tags open.")
