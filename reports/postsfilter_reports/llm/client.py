"""One call to a model, through pydantic-ai. The providers' SDKs retry, and honour Retry-After."""

import asyncio
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import msgspec

from postsfilter import conf
from postsfilter.language import UNSTORABLE, quote
from postsfilter_reports.llm import errors, tokens
from postsfilter_reports.llm.config import Model
from postsfilter_workflows.errors import NodeError

_RETRIES = 3
_CHECK_SECONDS = 0.1
_SMALLEST_CONTEXT = 1_000
_FLAWS = {"length": "was cut off at its length limit", "content_filter": "was refused"}
_UNSUPPORTED = re.compile(r"(?i)unsupported|not supported|unrecognized|unknown|not permitted|not allowed")

# By server and model, whether the last call that worked named its length limit max_completion_tokens.
_takes_newer_limit: dict[tuple[str, str], bool] = {}


@dataclass(frozen=True)
class Answer:
    text: str
    flaw: str
    input_tokens: int
    output_tokens: int


def find_model(name: str = "") -> Model:
    try:
        if name:
            model = replace(msgspec.convert(_entry(name), Model, strict=False), entry=name)
        else:
            texts = (
                conf.setting(each)
                for each in ("POSTSFILTER_LLM_MODEL", "POSTSFILTER_LLM_BASE_URL", "POSTSFILTER_LLM_API_KEY")
            )
            model = Model(*texts, context_tokens=int(conf.number("POSTSFILTER_LLM_CONTEXT_TOKENS")))  # type: ignore[misc]
    except (TypeError, ValueError, msgspec.ValidationError):
        raise NodeError(f"POSTSFILTER_LLM_MODELS has no well-formed entry {quote(name)}.") from None
    if not model.model.startswith(("openai:", "anthropic:")):
        raise NodeError(
            "No model is set. Set POSTSFILTER_LLM_MODEL to openai:NAME or anthropic:NAME, with"
            " POSTSFILTER_LLM_API_KEY or, for a local server, POSTSFILTER_LLM_BASE_URL."
        )
    if not (model.api_key or model.base_url):
        raise NodeError("The model needs POSTSFILTER_LLM_API_KEY or, for a local server, POSTSFILTER_LLM_BASE_URL.")
    if model.context_tokens < _SMALLEST_CONTEXT:
        raise NodeError(f"A model's context must be at least {_SMALLEST_CONTEXT:,} tokens.")
    return model


def _entry(name: str) -> Any:
    named = conf.setting("POSTSFILTER_LLM_MODELS") or {}
    entries = dict(json.loads(named) if isinstance(named, str) else named)
    if name not in entries:
        others = f", or use one of: {', '.join(entries)}" if entries else ""
        raise NodeError(
            f"POSTSFILTER_LLM_MODELS has no entry {quote(name)}. Leave the model empty for the default one{others}."
        )
    return entries[name]


@cache
def _slots(count: int) -> threading.Semaphore:
    return threading.Semaphore(count)


def concurrency() -> int:
    return max(int(conf.number("POSTSFILTER_LLM_CONCURRENCY")), 1)


@contextmanager
def _slot(check: Callable[[], None]) -> Iterator[None]:
    slots = _slots(concurrency())
    while not slots.acquire(timeout=_CHECK_SECONDS):
        check()
    try:
        check()
        yield
    finally:
        slots.release()


def ask(
    model: Model,
    instructions: str,
    prompt: str,
    check: Callable[[], None] = lambda: None,
    before_sending: Callable[[], None] = lambda: None,
) -> Answer:
    """`check` is called all the while, and `before_sending` once the call has a slot. Either stops it by raising."""

    async def supervised() -> Any:
        call = asyncio.ensure_future(_request(model, instructions, prompt))
        while not (await asyncio.wait([call], timeout=_CHECK_SECONDS))[0]:
            check()
        return call.result()

    with _slot(check):
        before_sending()
        try:
            response = asyncio.run(supervised())
        except NodeError:
            raise
        except Exception as error:
            raise errors.explained(error, model) from None
    text = UNSTORABLE.sub("", response.text or "").strip()
    is_refusal = bool((response.provider_details or {}).get("refusal"))
    flaw = _FLAWS.get("content_filter" if is_refusal else response.finish_reason, "" if text else "was empty")
    used = response.usage
    return Answer(
        text,
        flaw,
        used.input_tokens or tokens.estimate(instructions + prompt),
        used.output_tokens or tokens.estimate(text),
    )


async def _request(model: Model, instructions: str, prompt: str) -> Any:
    """OpenAI's protocol has two names for the length limit, and a server's address does not tell which it takes.

    Older local servers silently ignore the newer name, while reasoning models refuse the older one with an error.
    So another server gets the older name first, and the other one if it refuses.
    """
    server = (model.base_url, model.model)
    is_newer = _takes_newer_limit.get(server, not model.base_url)
    try:
        return await _request_once(model, instructions, prompt, is_newer)
    except Exception as error:
        if not (model.model.startswith("openai:") and _refuses_limit(error, is_newer)):
            raise
    response = await _request_once(model, instructions, prompt, not is_newer)
    _takes_newer_limit[server] = not is_newer
    return response


def _refuses_limit(error: Exception, is_newer: bool) -> bool:
    sent, other = ("max_completion_tokens", "max_tokens") if is_newer else ("max_tokens", "max_completion_tokens")
    body = str(getattr(error, "body", ""))
    return getattr(error, "status_code", None) in (400, 422) and bool(
        other in body or (sent in body and _UNSUPPORTED.search(body))
    )


async def _request_once(model: Model, instructions: str, prompt: str, takes_newer_limit: bool) -> Any:
    # These take seconds to import.
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest

    provider, _, name = model.model.partition(":")
    options: dict[str, Any] = {
        "api_key": model.api_key or "none",
        "base_url": model.base_url or None,
        "max_retries": _RETRIES,
        "timeout": conf.number("POSTSFILTER_LLM_TIMEOUT_SECONDS"),
    }
    sdk, chat = _openai(name, options, takes_newer_limit) if provider == "openai" else _anthropic(name, options)
    async with sdk:
        request = ModelRequest.user_text_prompt(prompt, instructions=instructions)
        return await model_request(chat, [request], model_settings={"max_tokens": model.answer_tokens})


def _openai(name: str, options: dict[str, Any], takes_newer_limit: bool) -> tuple[Any, Any]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(**options)
    profile = None if takes_newer_limit else OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return sdk, OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


def _anthropic(name: str, options: dict[str, Any]) -> tuple[Any, Any]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(**options)
    return sdk, AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk))
