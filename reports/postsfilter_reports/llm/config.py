"""A language model, as the settings describe it."""

from dataclasses import dataclass, field

from postsfilter_reports.llm import tokens
from postsfilter_workflows.errors import NodeError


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
        # Small enough that several answers fit in one prompt, so that combining them comes to an end.
        return min(self.context_tokens // 6, 8_000)

    def room_beside(self, instructions: str) -> int:
        """The tokens that a prompt may have."""
        room = self.context_tokens - self.answer_tokens - tokens.estimate(instructions) - 60
        if room < 2 * self.answer_tokens + 20:
            raise NodeError(f"The instructions leave too little of the model's {self.context_tokens:,} tokens.")
        return room
