"""A server's refusal of the HTTP request node, in words."""

import json
from collections.abc import Iterator
from http.client import responses
from typing import Any

from postsfilter_workflows.errors import NodeError, TemporaryError

_MAX_QUOTED_CHARACTERS = 300

_CURES = {
    **dict.fromkeys((401, 403), "Check the key that the node sends."),
    **dict.fromkeys((404, 410), "Check the address."),
    405: "Check the method.",
}


def refusal(status: int, content_type: str, body: str) -> NodeError:
    answered = f"The server answered {status}" + (f" ({responses[status]})" if status in responses else "")
    if status < 400:
        return NodeError(f"{answered}. Redirects are not followed, so give the address that it leads to.")
    if reason := " ".join(_reason(content_type, body).split())[:_MAX_QUOTED_CHARACTERS]:
        answered += f": “{reason}”"
    if status in (408, 429) or status >= 500:
        return TemporaryError(f"{answered}. Try again later, or give the node retries.")
    return NodeError(f"{answered}. {_CURES.get(status, 'Check what the node sends.')}")


def _reason(content_type: str, body: str) -> str:
    """The words of the body, without JSON's syntax. An HTML page says no more than its status."""
    if "html" in content_type:
        return ""
    try:
        return "; ".join(_texts(json.loads(body)))
    except (ValueError, RecursionError):
        return body


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
