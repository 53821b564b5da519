"""What a query gives to rank by."""

from typing import NamedTuple

from postsfilter.extensions.conditions import CloseInMeaning, HasCharacters, HasText, TopicHasText
from postsfilter.query.compiler import Resolved, literals
from postsfilter.query.ranking import limits
from postsfilter.text.analyser import Keyword


class Signals(NamedTuple):
    keywords: list[Keyword]
    meanings: list[CloseInMeaning]
    has_more_keywords: bool

    @property
    def is_empty(self) -> bool:
        return not (self.keywords or self.meanings)


def find_signals(tree: Resolved) -> Signals:
    """A negated term says what a post lacks, and an inner query is about other posts, so neither counts."""
    conditions = [literal.condition for literal in literals(tree) if not literal.negated]
    texts = (each for each in conditions if isinstance(each, HasText | TopicHasText | HasCharacters))
    keywords = list(dict.fromkeys(keyword for text in texts for keyword in text.keywords))
    meanings = [each for each in conditions if isinstance(each, CloseInMeaning)]
    return Signals(keywords[: limits.MAX_KEYWORDS], meanings, len(keywords) > limits.MAX_KEYWORDS)
