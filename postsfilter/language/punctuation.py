"""Full-width and ideographic punctuation, which a keyboard set to Chinese or Japanese types, as the plain kind."""

import re

CORNER_BRACKETS = {"「": "」", "『": "』"}
CLOSING_QUOTES = {'"': '"', "'": "'", "“": "”", "＂": "＂", "＇": "＇", **CORNER_BRACKETS}

# Unicode has a full-width copy of printable ASCII. Quotes and the backslash are left out: made plain, they would
# end a quoted value that holds them.
_PLAIN = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1) if chr(code) not in "\"'\\"}
_PLAIN |= dict.fromkeys(map(ord, "、､﹐﹑"), ord(",")) | {ord("﹕"): ord(":")}
# Parentheses around no term are part of a name, as in 公告（官方）.
_WITHIN_NAME = re.compile(r"(（(?![-－=＝]*[A-Za-zＡ-Ｚａ-ｚ][\w.-]*[:：])[^\s()（）]+）)")
# Elsewhere it may be part of a name, and names do not fold it.
_STOPS_IN_NUMBER = re.compile(r"(?<=\d)。+(?=\d)")


def with_plain_punctuation(text: str) -> str:
    """Each character keeps its position."""
    if text.isascii():
        return text
    pieces = _WITHIN_NAME.split(_STOPS_IN_NUMBER.sub(lambda stops: "." * len(stops[0]), text))
    pieces[::2] = [piece.translate(_PLAIN) for piece in pieces[::2]]
    return "".join(pieces)
