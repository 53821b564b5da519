"""Converting the full-width and ideographic punctuation of Chinese and Japanese keyboards to ASCII."""

import re

CORNER_BRACKETS = {"「": "」", "『": "』"}
CLOSING_QUOTES = {'"': '"', "'": "'", "“": "”", "＂": "＂", "＇": "＇", **CORNER_BRACKETS}

# Unicode has a full-width copy of printable ASCII. Quotes and the backslash are not converted, because they would
# then end a quoted value that contains them.
_TO_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1) if chr(code) not in "\"'\\"}
_TO_ASCII |= dict.fromkeys(map(ord, "、､﹐﹑"), ord(",")) | {ord("﹕"): ord(":")}
# Parentheses that do not enclose a term are part of a name, as in 公告（官方）.
_PARENTHESES_IN_NAME = re.compile(r"(（(?![-－=＝]*[A-Za-zＡ-Ｚａ-ｚ][\w.-]*[:：])[^\s()（）]+）)")
# 。 is converted only between digits. Elsewhere it may be part of a name, and `fold` does not equate it with a dot.
_FULL_STOPS_IN_NUMBER = re.compile(r"(?<=\d)。+(?=\d)")


def normalise_punctuation(text: str) -> str:
    """Convert the punctuation to ASCII. Every character keeps its position, so offsets stay valid."""
    if text.isascii():
        return text
    pieces = _PARENTHESES_IN_NAME.split(_FULL_STOPS_IN_NUMBER.sub(lambda stops: "." * len(stops[0]), text))
    pieces[::2] = [piece.translate(_TO_ASCII) for piece in pieces[::2]]
    return "".join(pieces)
