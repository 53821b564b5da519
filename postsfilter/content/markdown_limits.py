"""A Markdown parser that counts its own steps, and gives up on a text that takes too many.

Steps, unlike seconds, are the same on every machine, so a post that is accepted once is always accepted.
"""

import re
import threading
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
_budget = threading.local()


def reset_budget() -> None:
    """Call this before each text. Everything that this thread parses afterwards shares one budget of steps."""
    _budget.steps_left = MAX_STEPS


def count_steps(parser: MarkdownIt) -> MarkdownIt:
    """Add rules to the parser that count its steps. They match nothing, so they do not change its output."""
    inline: Any = parser.inline
    parse, skip_token = inline.parse, inline.skipToken

    def counted_parse(text: str, *args: Any) -> Any:
        # An image's label is parsed again for each image around it.
        _spend(_STEPS_PER_INLINE_TEXT + len(text) // _CHARACTERS_PER_STEP)
        return parse(text, *args)

    def counted_skip_token(state: StateInline) -> None:
        _spend(1)
        skip_token(state)

    inline.parse, inline.skipToken = counted_parse, counted_skip_token
    inline.ruler.after("text", "count", lambda *_: _spend(1))
    inline.ruler2.before("balance_pairs", "count", lambda state: _spend(len(state.tokens)))
    # `alt` makes the rule also run for each line that one of these blocks looks ahead to.
    blocks = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "count", lambda *_: _spend(_STEPS_PER_LINE), {"alt": blocks})
    parser.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _counted_destination})  # type: ignore[assignment]
    return parser


def _spend(steps: int) -> bool:
    """Take steps from the budget. The result is always False, which is how a parser rule says "no match"."""
    _budget.steps_left -= steps
    if _budget.steps_left < 0:
        raise TooComplex("This text has too much Markdown to render. Shorten it, or put pasted data in a code block.")
    return False


def _counted_destination(text: str, start: int, end: int) -> Any:
    """Count a link's destination. An unclosed link is scanned to the next space, and so is each link inside it."""
    result = helpers.parseLinkDestination(text, start, end)
    stop = result.pos if result.ok else _NO_SPACE.match(text, start, end).end()  # type: ignore[union-attr]
    _spend((stop - start) // _CHARACTERS_PER_STEP)
    return result
