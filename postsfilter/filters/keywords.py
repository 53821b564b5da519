"""The full-text filters, `keywords:` and `topic_keywords:`."""

from postsfilter.extensions.conditions import HasText, TopicHasText
from postsfilter.extensions.filter import Context, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import quote
from postsfilter.text import index
from postsfilter.text.analyser import Phrase, read_phrases


def _parse_phrases(values: list[str], context: Context) -> tuple[Phrase, ...]:
    language = context.guardian.access.forum.index_language
    version = index.oldest_version()
    return tuple(dict.fromkeys(phrase for value in values for phrase in read_phrases(value, language, version)))


def _describe(values: list[str], _: Context) -> str:
    return f"mentioning {one_of(map(quote, values))}"


def register(registry: Registry) -> None:
    registry.add_filter(
        "keywords",
        lambda values, context: HasText(_parse_phrases(values, context)),
        description="Posts that hold any of these words or phrases. A first post includes its topic's title.",
        describe=_describe,
        examples=["keywords:upload", 'keywords:"dark mode"', "keywords:migrat*"],
    )
    registry.add_filter(
        "topic_keywords",
        lambda values, context: TopicHasText(_parse_phrases(values, context), context.guardian.access.post_rule()),
        description="Every post of a topic in which some post holds any of these words or phrases.",
        describe=lambda values, context: f"in a topic {_describe(values, context)}",
        examples=["topic_keywords:outage"],
    )
