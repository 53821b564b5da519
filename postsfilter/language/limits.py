"""Limits on the size of a query, measured with its saved filters expanded."""

MAX_CHARACTERS = 10_000
MAX_TERMS = 200
MAX_VALUES = 1_000
MAX_DEPTH = 32
MAX_INTEGER = 2**63 - 1

TOO_LONG = f"A query may have at most {MAX_CHARACTERS:,} characters."
TOO_MANY_TERMS = f"A query may have at most {MAX_TERMS} terms."
TOO_MANY_VALUES = f"A query may have at most {MAX_VALUES:,} values."
TOO_DEEP = f"A query may have at most {MAX_DEPTH} levels of nesting."
