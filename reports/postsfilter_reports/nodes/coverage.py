"""The dates and scope of a report, in words and as a link to the explorer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from urllib.parse import urlencode

from django.db.models import Q
from django.utils.text import Truncator

from postsfilter.content import site_root
from postsfilter.extensions import HasCharacters, HasText, TopicHasText, registry
from postsfilter.language import Query, all_of, term
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter, describe_query, inner_literals, literals
from postsfilter.text import TextMatches
from postsfilter_workflows.nodes.reading import public_actor
from postsfilter_workflows.scripting.escaping import escape_markdown

# A longer URL is refused by many servers, and a longer sentence would bury the report.
_MAX_LINK_CHARACTERS = 4_000
_MAX_SCOPE_CHARACTERS = 1_000


@dataclass(frozen=True)
class Coverage:
    conditions: list[Query]
    start: datetime
    end: datetime
    zone: tzinfo

    @property
    def query(self) -> Query:
        period = term("after", self.start) & term("before", self.end)
        by_hand = term(registry.built_in_key("automated"), "no")
        return all_of([*self.conditions, by_hand, term("post_type", "regular"), period])

    @property
    def dates(self) -> str:
        start, end = (moment.astimezone(self.zone) for moment in (self.start, self.end))
        return f"{start.day} {start:%b %Y, %H:%M} to {end.day} {end:%b %Y, %H:%M} ({self.zone})"

    def describe_scope(self, guardian: Guardian) -> str:
        """Return e.g. "Posts in Support". It repeats names as typed, even those that the guardian may not see."""
        # Drop the end of the sentence, which gives the sort order. A report has none.
        sentence = describe_query(self._build_filter(all_of(self.conditions), guardian)).rpartition("; ")[0]
        return Truncator(sentence).chars(_MAX_SCOPE_CHARACTERS)

    def explorer_path(self, actor: str = "") -> str:
        parameters = {"q": str(self.query)} | ({"as": actor} if actor else {})
        return f"{site_root()}/?{urlencode(parameters)}"

    def public_description(self) -> str:
        """The dates and scope as Markdown for any reader. A condition that names anything private is left out."""
        reader = Guardian.for_username(public_actor()).snapshot()
        public_conditions = [condition for condition in self.conditions if self._is_visible(condition, reader)]
        scope = escape_markdown(replace(self, conditions=public_conditions).describe_scope(reader))
        text = f"From {escape_markdown(self.dates)}. {scope}"
        if len(public_conditions) < len(self.conditions):
            # A link without that condition would list other posts than the report's.
            return f"{text}, narrowed by conditions that are not shown here."
        link = self.explorer_path()
        return f"{text}. [Open them in the explorer]({link})" if len(link) <= _MAX_LINK_CHARACTERS else f"{text}."

    def _is_visible(self, condition: Query, guardian: Guardian) -> bool:
        posts_filter = self._build_filter(condition, guardian)
        if posts_filter.errors or posts_filter.resolution.unknown_names:
            return False
        # A keyword may be a private name too, unless a post that the guardian sees holds it.
        visible = self._build_filter(Query(), guardian).search().order_by()
        tree = posts_filter.resolution.tree
        conditions = (literal.condition for literal in (*literals(tree), *inner_literals(tree)))
        return all(visible.filter(test).exists() for condition in conditions for test in _text_tests(condition))

    def _build_filter(self, query: Query, guardian: Guardian) -> PostsFilter:
        return PostsFilter(query, guardian, now=self.end, timezone=self.zone)


def _text_tests(condition: object) -> Iterator[Q]:
    """A test of posts for each word, site or exact text that the condition names."""
    if isinstance(condition, HasText | TopicHasText):
        yield from (Q(TextMatches((phrase,))) for phrase in condition.phrases)
    elif isinstance(condition, HasCharacters):
        yield from (replace(condition, texts=(text,)).as_q() for text in condition.texts)
