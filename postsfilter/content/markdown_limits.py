"""A Markdown parser that counts its own steps, and gives up on a text that takes too many.

Steps, unlike seconds, are the same on every machine, so a post that is accepted once is always accepted.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.rules_inline import StateInline

from postsfilter.content.markup_limits import TooComplex

# A step is about the work of trying the inline rules at one position.
MAX_STEPS = 200_000
_STEPS_PER_LINE = 3
_STEPS_PER_INLINE_TEXT = 3
_CHARACTERS_PER_STEP = 16

_NO_SPACE = re.compile(r"[^ \n]*")


class _Budget:
    steps_left = MAX_STEPS


_budget: ContextVar[_Budget] = ContextVar("markdown_budget")


@contextmanager
def step_budget() -> Iterator[None]:
    """All that a counting parser parses inside shares one budget."""
    token = _budget.set(_Budget())
    try:
        yield
    finally:
        _budget.reset(token)


def count_steps(parser: MarkdownIt) -> MarkdownIt:
    """The counting rules match nothing, so the result is the same as without them."""
    inline: Any = parser.inline
    parse, skip_token = inline.parse, inline.skipToken

    def counted_parse(text: str, *arguments: Any) -> Any:
        # An image's label is parsed again for each image around it.
        _spend(_STEPS_PER_INLINE_TEXT + len(text) // _CHARACTERS_PER_STEP)
        return parse(text, *arguments)

    def counted_skip_token(state: StateInline) -> None:
        _spend(1)
        skip_token(state)

    inline.parse, inline.skipToken = counted_parse, counted_skip_token
    inline.ruler.after("text", "count", _count_position)
    inline.ruler2.before("balance_pairs", "count", lambda state: _spend(len(state.tokens)))
    # With `alt`, it also runs for each line that one of these blocks looks ahead at.
    parser.block.ruler.before("table", "count", _count_line, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _counted_destination})  # type: ignore[assignment]
    return parser


def _spend(steps: int) -> None:
    budget = _budget.get()
    budget.steps_left -= steps
    if budget.steps_left < 0:
        raise TooComplex("This text has too much Markdown to render. Shorten it, or put pasted data in a code block.")


def _count_position(state: StateInline, silent: bool) -> bool:
    _spend(1)
    return False


def _count_line(*_: Any) -> bool:
    _spend(_STEPS_PER_LINE)
    return False


def _counted_destination(text: str, start: int, end: int) -> Any:
    """A link that is never closed is read up to the next space, and so is each one inside it."""
    result = helpers.parseLinkDestination(text, start, end)
    stop = result.pos if result.ok else _NO_SPACE.match(text, start, end).end()  # type: ignore[union-attr]
    _spend((stop - start) // _CHARACTERS_PER_STEP)
    return result
