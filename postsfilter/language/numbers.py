"""Parsing whole numbers and ranges."""

import re

from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.problems import BadValue, quote

_RANGE = re.compile(r"(?P<operator>[<>]=?)?(?P<first>[0-9]+)|(?P<low>[0-9]+)\.\.(?P<high>[0-9]+)")


def parse_integer(text: str, minimum: int = 0) -> int:
    if not re.fullmatch("-?[0-9]+", text):
        raise BadValue(f"{quote(text)} is not a whole number.")
    digits = text.lstrip("-0") or "0"
    # Check the length first: int() refuses very long strings with an error of its own.
    if len(digits) > len(str(MAX_INTEGER)) or int(digits) > MAX_INTEGER:
        raise BadValue(f"{quote(text)} is too large: the limit is {MAX_INTEGER:,}.")
    number = -int(digits) if text.startswith("-") else int(digits)
    if number < minimum:
        raise BadValue(f"{quote(text)} is too small: the least is {minimum}.")
    return number


def parse_range(text: str) -> tuple[int, int]:
    """Return the lowest and highest count that `5`, `>5` or `2..5` allows. `<0` gives the empty range (0, -1)."""
    match = _RANGE.fullmatch(text)
    if not match:
        raise BadValue(f"{quote(text)} is not a count. Write it as 5, >5, >=5, <5, <=5 or 2..5.")
    if match["low"]:
        low, high = parse_integer(match["low"]), parse_integer(match["high"])
        if low > high:
            raise BadValue(f"The range {quote(text)} runs backwards.", suggestion=f"{high}..{low}")
        return low, high
    number = parse_integer(match["first"])
    return {
        None: (number, number),
        ">": (number + 1, MAX_INTEGER),
        ">=": (number, MAX_INTEGER),
        "<": (0, number - 1),
        "<=": (0, number),
    }[match["operator"]]
