"""Reading and comparing an item's fields, which are named by paths such as `post.like_count`."""

from typing import Any

from postsfilter.language import closest_match, quote
from postsfilter_workflows.errors import NodeError


def read_field(fields: dict[str, Any], path: str) -> Any:
    """A missing field is an error, because taking it for an empty one would silently change the result."""
    value: Any = fields
    for name in [path] if path in fields else path.strip().removeprefix("json.").split("."):
        if value is None:
            return None
        if not isinstance(value, dict) or name not in value:
            known = list(value) if isinstance(value, dict) else []
            similar = closest_match(name, known)
            hint = f" Did you mean {similar}?" if similar else f" There are: {', '.join(known[:30]) or 'none'}."
            raise NodeError(f"An item has no field {quote(path)}.{hint}")
        value = value[name]
    return value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
