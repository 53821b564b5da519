"""The language models in the settings, and how many tokens fit in their prompts."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from postsfilter import conf
from postsfilter.language import quote
from postsfilter_reports.llm import tokens
from postsfilter_workflows.errors import NodeError

_MIN_CONTEXT_TOKENS = 1_000


@dataclass(frozen=True)
class Model:
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context_tokens: int = 32_000
    # Its name in POSTSFILTER_LLM_MODELS. Empty for the default model.
    entry: str = ""

    @property
    def answer_tokens(self) -> int:
        # Small enough that several answers fit in one prompt, so that each round of combining leaves fewer.
        return min(self.context_tokens // 6, 8_000)

    def max_prompt_tokens(self, instructions: str) -> int:
        """How much of the context is left for a prompt, beside the instructions and the answer."""
        available = self.context_tokens - self.answer_tokens - tokens.estimate(instructions) - 60
        if available < 2 * self.answer_tokens + 20:
            raise NodeError(f"The instructions leave too little of the model's {self.context_tokens:,} tokens.")
        return available


def load_model(name: str = "") -> Model:
    """Return that entry of POSTSFILTER_LLM_MODELS or, without a name, the default model."""
    try:
        if name:
            model = replace(msgspec.convert(_get_entry(name), Model, strict=False), entry=name)
        else:
            model_name, base_url = conf.setting("POSTSFILTER_LLM_MODEL"), conf.setting("POSTSFILTER_LLM_BASE_URL")
            context_tokens = int(conf.get_number("POSTSFILTER_LLM_CONTEXT_TOKENS"))
            model = Model(model_name, base_url, conf.setting("POSTSFILTER_LLM_API_KEY"), context_tokens)
    except (TypeError, ValueError, msgspec.ValidationError):
        raise NodeError(f"POSTSFILTER_LLM_MODELS has no well-formed entry {quote(name)}.") from None
    if not model.model.startswith(("openai:", "anthropic:")):
        raise NodeError(
            "No model is set. Set POSTSFILTER_LLM_MODEL to openai:NAME or anthropic:NAME, with"
            " POSTSFILTER_LLM_API_KEY or, for a local server, POSTSFILTER_LLM_BASE_URL."
        )
    if not (model.api_key or model.base_url):
        raise NodeError("The model needs POSTSFILTER_LLM_API_KEY or, for a local server, POSTSFILTER_LLM_BASE_URL.")
    if model.context_tokens < _MIN_CONTEXT_TOKENS:
        raise NodeError(f"A model's context must be at least {_MIN_CONTEXT_TOKENS:,} tokens.")
    return model


def max_concurrent_calls() -> int:
    return max(int(conf.get_number("POSTSFILTER_LLM_CONCURRENCY")), 1)


def _get_entry(name: str) -> Any:
    setting = conf.setting("POSTSFILTER_LLM_MODELS") or {}
    entries = dict(json.loads(setting) if isinstance(setting, str) else setting)
    if name not in entries:
        hint = "Leave the model empty for the default one"
        if entries:
            hint += f", or use one of: {', '.join(entries)}"
        raise NodeError(f"POSTSFILTER_LLM_MODELS has no entry {quote(name)}. {hint}.")
    return entries[name]
