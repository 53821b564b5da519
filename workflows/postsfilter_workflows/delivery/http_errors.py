"""Turning an unsuccessful HTTP response into a node's error message."""

import json
from http.client import responses

from postsfilter_workflows.definitions.json_values import iter_strings
from postsfilter_workflows.errors import NodeError, TemporaryError

_MAX_QUOTED_CHARACTERS = 300

_ADVICE = {
    **dict.fromkeys((401, 403), "Check the key that the node sends."),
    **dict.fromkeys((404, 410), "Check the address."),
    405: "Check the method.",
}


def status_error(status: int, content_type: str, body: str) -> NodeError:
    message = f"The server answered {status}" + (f" ({responses[status]})" if status in responses else "")
    if status < 400:
        return NodeError(f"{message}. Redirects are not followed, so give the address that it leads to.")
    if reason := " ".join(_reason(content_type, body).split())[:_MAX_QUOTED_CHARACTERS]:
        message += f": “{reason}”"
    if status in (408, 429) or status >= 500:
        return TemporaryError(f"{message}. Try again later, or give the node retries.")
    return NodeError(f"{message}. {_ADVICE.get(status, 'Check what the node sends.')}")


def _reason(content_type: str, body: str) -> str:
    """The body's text, without JSON's syntax. An HTML error page is ignored, as it adds nothing to its status."""
    if "html" in content_type:
        return ""
    try:
        return "; ".join(text for _, text in iter_strings(json.loads(body)))
    except (ValueError, RecursionError):
        return body
