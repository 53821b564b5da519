"""The passage of a serialized post that shows why it matched."""

from typing import Any

from postsfilter.content import markup
from postsfilter.extensions.conditions import HasCharacters, HasText, TopicHasText
from postsfilter.query.compiler import literals
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.text.highlight import Piece, snippet
from postsfilter.text.labels import without_title_labels

_MAX_HTML_CHARACTERS = 100_000


class Excerpts:
    """Cuts and marks text around the words that a filter searches for."""

    def __init__(self, posts_filter: PostsFilter) -> None:
        self._language = posts_filter.guardian.access.forum.index_language
        self._phrases = [
            phrase
            for literal in literals(posts_filter.resolution.tree)
            if isinstance(literal.condition, HasText | TopicHasText | HasCharacters) and not literal.negated
            for phrase in literal.condition.phrases
        ]

    def of_title(self, post: dict[str, Any]) -> list[Piece]:
        phrases = list(map(without_title_labels, self._phrases))
        return snippet(post["topic_title"], phrases, self._language, markup.EXCERPT_CHARACTERS)

    def of_text(self, post: dict[str, Any]) -> list[Piece]:
        text = markup.plain_text(post["cooked"][:_MAX_HTML_CHARACTERS]) if self._phrases else post["excerpt"]
        return snippet(text, self._phrases, self._language, markup.EXCERPT_CHARACTERS)
