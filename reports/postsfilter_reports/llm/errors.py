"""Turns a failed call to a model into an error that quotes the provider and says what to fix."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from postsfilter.language import UNSTORABLE_CHARACTERS, quote
from postsfilter_reports.llm.config import Model
from postsfilter_workflows.errors import NodeError, TemporaryError

_MAX_CHARACTERS = 400
_MESSAGE_KEYS = ("message", "error", "detail", "msg", "errors")
# Gateways quote the provider's JSON, or a Python dictionary of it, inside their own message.
_DATA_START = re.compile(r"""\[?\s*\{\s*["']""")
_QUOTED_MESSAGE = re.compile(r"""["']message["']:\s*(["'])((?:\\.|(?!\1)[^\\])+)\1""")
_TOO_LONG = re.compile(r"(?i)context|too long|too large|too many tokens")


def to_node_error(error: Exception, model: Model) -> NodeError:
    """Return a TemporaryError where trying again may help, and otherwise a NodeError."""
    # It takes seconds to import.
    from pydantic_ai import exceptions

    def check(field: str, setting: str) -> str:
        where = f"{field} of {quote(model.entry)} in POSTSFILTER_LLM_MODELS" if model.entry else setting
        return f"Check {where}."

    check_address = check("the address", "POSTSFILTER_LLM_BASE_URL")
    if not isinstance(error, exceptions.ModelHTTPError):
        if "timed out" in str(error).lower():
            fix = "Try again, or raise POSTSFILTER_LLM_TIMEOUT_SECONDS."
            return TemporaryError(f"The model did not answer in time. {fix}")
        if isinstance(error, exceptions.ModelConnectionError):
            return TemporaryError(f"The model's server cannot be reached. Is it running? {check_address}")
        return TemporaryError(f"The model gave no usable answer: its server's reply could not be read. {check_address}")
    status, reason = error.status_code, _get_provider_message(error.body, model.api_key)
    is_temporary = status in (408, 429) or status >= 500
    if status in (401, 403):
        fix = check("the key", "POSTSFILTER_LLM_API_KEY")
    elif status == 404:
        fix = check("the model and the address", "POSTSFILTER_LLM_MODEL and POSTSFILTER_LLM_BASE_URL")
    elif status == 402 or isinstance(error, exceptions.ModelQuotaExceededError):
        fix = "Check the account's credit and limits with the provider."
    elif status == 429:
        fix = "Try again later, or lower POSTSFILTER_LLM_CONCURRENCY."
    elif is_temporary:
        fix = "Try again later."
    elif status == 413 or _TOO_LONG.search(reason):
        fix = check("the context size", "POSTSFILTER_LLM_CONTEXT_TOKENS, which may be more than the model takes")
    else:
        fix = check("the model", "POSTSFILTER_LLM_MODEL")
    message = f"The model's server answered {status}{f': {reason}' if reason else '.'} {fix}"
    return TemporaryError(message) if is_temporary else NodeError(message)


def _get_provider_message(body: Any, api_key: str) -> str:
    """The message in an error response, without the API key. Empty if there is none, as in a proxy's HTML page."""
    text = next(_find_messages(body), "")
    if quoted := _QUOTED_MESSAGE.search(text):
        text = re.sub(r"\\(\W)", r"\1", quoted[2])
    text = _DATA_START.split(text)[0]
    text = " ".join(UNSTORABLE_CHARACTERS.sub("", text.replace(api_key, "[key]") if api_key else text).split()).rstrip(
        " :-"
    )
    if not text or text.startswith("<"):
        return ""
    if len(text) > _MAX_CHARACTERS:
        return text[:_MAX_CHARACTERS] + "…"
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _find_messages(body: Any) -> Iterator[str]:
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, str):
        yield body
    elif isinstance(body, dict | list):
        for inner in body if isinstance(body, list) else map(body.get, _MESSAGE_KEYS):
            yield from _find_messages(inner)
