"""One call to a model, through pydantic-ai. The providers' SDKs retry, and honour Retry-After."""

import asyncio
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from postsfilter import conf
from postsfilter.language import UNSTORABLE_CHARACTERS
from postsfilter_reports.llm import errors, tokens
from postsfilter_reports.llm.config import Model, max_concurrent_calls
from postsfilter_workflows.errors import NodeError

_RETRIES = 3
_CHECK_SECONDS = 0.1
_FINISH_PROBLEMS = {"length": "was cut off at its length limit", "content_filter": "was refused"}
_UNSUPPORTED = re.compile(r"(?i)unsupported|not supported|unrecognized|unknown|not permitted|not allowed")

# Whether a model takes max_completion_tokens in place of max_tokens, by base URL and model name.
_uses_new_limit_name: dict[tuple[str, str], bool] = {}
# Limits the calls that this process runs at once. The cache shares one semaphore between all threads.
_get_semaphore = cache(threading.Semaphore)


@dataclass(frozen=True)
class Answer:
    text: str
    # Why the text cannot be used, as the end of "The model's answer …". Empty if it can.
    problem: str
    input_tokens: int
    output_tokens: int


def ask(
    model: Model,
    instructions: str,
    prompt: str,
    check: Callable[[], None] = lambda: None,
    before_sending: Callable[[], None] = lambda: None,
) -> Answer:
    """Call the model. `check` is polled throughout, and `before_sending` runs once. Either may raise to cancel."""

    async def request_with_checks() -> Any:
        call = asyncio.ensure_future(_request(model, instructions, prompt))
        while not (await asyncio.wait([call], timeout=_CHECK_SECONDS))[0]:
            check()
        return call.result()

    semaphore = _get_semaphore(max_concurrent_calls())
    while not semaphore.acquire(timeout=_CHECK_SECONDS):
        check()
    try:
        check()
        before_sending()
        try:
            response = asyncio.run(request_with_checks())
        except NodeError:
            raise
        except Exception as error:
            raise errors.to_node_error(error, model) from None
    finally:
        semaphore.release()
    text = UNSTORABLE_CHARACTERS.sub("", response.text or "").strip()
    is_refusal = bool((response.provider_details or {}).get("refusal"))
    finish_reason = "content_filter" if is_refusal else response.finish_reason
    problem = _FINISH_PROBLEMS.get(finish_reason, "" if text else "was empty")
    input_tokens = response.usage.input_tokens or tokens.estimate(instructions + prompt)
    return Answer(text, problem, input_tokens, response.usage.output_tokens or tokens.estimate(text))


async def _request(model: Model, instructions: str, prompt: str) -> Any:
    """OpenAI's protocol has two names for the length limit, and a server's address does not tell which it takes.

    Older local servers silently ignore the newer name, while reasoning models refuse the older one with an error.
    So a server at a base URL gets the older name first. If it refuses a name, the other is tried and remembered.
    """
    server = (model.base_url, model.model)
    new_limit_name = _uses_new_limit_name.get(server, not model.base_url)
    try:
        return await _request_once(model, instructions, prompt, new_limit_name)
    except Exception as error:
        if not (model.model.startswith("openai:") and _is_limit_name_refused(error, new_limit_name)):
            raise
    response = await _request_once(model, instructions, prompt, not new_limit_name)
    _uses_new_limit_name[server] = not new_limit_name
    return response


def _is_limit_name_refused(error: Exception, new_limit_name: bool) -> bool:
    sent = "max_completion_tokens" if new_limit_name else "max_tokens"
    other = "max_tokens" if new_limit_name else "max_completion_tokens"
    body = str(getattr(error, "body", ""))
    is_about_limit = other in body or (sent in body and bool(_UNSUPPORTED.search(body)))
    return getattr(error, "status_code", None) in (400, 422) and is_about_limit


async def _request_once(model: Model, instructions: str, prompt: str, new_limit_name: bool) -> Any:
    # These take seconds to import.
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest

    provider, _, name = model.model.partition(":")
    options: dict[str, Any] = {
        "api_key": model.api_key or "none",
        "base_url": model.base_url or None,
        "max_retries": _RETRIES,
        "timeout": conf.get_number("POSTSFILTER_LLM_TIMEOUT_SECONDS"),
    }
    sdk, chat = _openai(name, options, new_limit_name) if provider == "openai" else _anthropic(name, options)
    async with sdk:
        request = ModelRequest.user_text_prompt(prompt, instructions=instructions)
        return await model_request(chat, [request], model_settings={"max_tokens": model.answer_tokens})


def _openai(name: str, options: dict[str, Any], new_limit_name: bool) -> tuple[Any, Any]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(**options)
    profile = None if new_limit_name else OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return sdk, OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


def _anthropic(name: str, options: dict[str, Any]) -> tuple[Any, Any]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(**options)
    return sdk, AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk))
