"""Pydantic's errors in plain words that say what to write instead."""

from typing import Any

from postsfilter.language import closest_match

NAME_PATTERN = r"^\P{Cc}*$"

# Messages by pydantic's error type. The placeholders are filled from the error's context.
_MESSAGES = {
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "Write a whole number."),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "Write a number."),
    **dict.fromkeys(("bool_type", "bool_parsing"), "Write true or false."),
    **dict.fromkeys(("list_type", "tuple_type"), "This must be a list."),
    **dict.fromkeys(("dict_type", "model_type"), "This must be a dictionary: names and their values, in braces."),
    "int_parsing_size": "Write a smaller number.",
    "string_type": "This must be a text.",
    "missing": "This is required.",
    "greater_than": "Write more than {gt}.",
    "greater_than_equal": "Write {ge} or more.",
    "less_than": "Write less than {lt}.",
    "less_than_equal": "Write {le} or less.",
    "string_too_short": "Write at least {min_length} characters.",
    "string_too_long": "Write at most {max_length} characters.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "string_pattern_mismatch": "This is not in the expected form.",
}


def explain_error(error: Any, known_fields: list[str]) -> tuple[str, str | None]:
    """Return a message for one of pydantic's errors and, for a misspelt field, a suggestion."""
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return "There is no such field.", closest_match(str(error["loc"][-1]), known_fields)
    if kind == "literal_error":
        return f"Choose {context['expected']}.".replace("'", ""), None
    if context.get("min_length") == 1:
        return "This cannot be empty.", None
    if context.get("pattern") == NAME_PATTERN:
        return "A name cannot hold a line break, a tab or another control character.", None
    if kind in _MESSAGES:
        return _MESSAGES[kind].format(**{name: _format_limit(value) for name, value in context.items()}), None
    return str(error["msg"]).removeprefix("Value error, ").rstrip(".") + ".", None


def _format_limit(limit: Any) -> str:
    return f"{limit:,}".removesuffix(".0") if isinstance(limit, int | float) else str(limit)
