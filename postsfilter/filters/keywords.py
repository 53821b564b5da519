"""The full-text filters: `keywords:`, `topic_keywords:`, `title:` and `exact:`."""

from django.db.models import Q

from postsfilter.extensions.conditions import HasCharacters, HasText, TopicHasText
from postsfilter.extensions.filter import Context, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue, quote
from postsfilter.text import index, labels, substrings, titles
from postsfilter.text.accents import strip_accents
from postsfilter.text.analyser import MAX_PHRASE_WORDS, Keyword, Phrase, read_phrases, split_words

_MAX_EXACT_TEXTS = 20


def _parse_keywords(values: list[str], context: Context) -> tuple[Keyword, ...]:
    language = context.guardian.access.forum.index_language
    version = index.oldest_version()
    return tuple(tuple(read_phrases(value, language, version)) for value in values)


def _phrases_of(parsed: tuple[Keyword, ...]) -> tuple[Phrase, ...]:
    return tuple(dict.fromkeys(phrase for keyword in parsed for phrase in keyword))


def keywords(values: list[str], context: Context) -> HasText:
    parsed = _parse_keywords(values, context)
    return HasText(_phrases_of(parsed), keywords=parsed)


def topic_keywords(values: list[str], context: Context) -> TopicHasText:
    parsed = _parse_keywords(values, context)
    return TopicHasText(_phrases_of(parsed), context.guardian.access.post_rule(), keywords=parsed)


def require_labels(context: Context) -> None:
    if index.oldest_version() < labels.SINCE_VERSION:
        raise BadValue(f"{context.term.key}: can be used once the keyword index is upgraded, in a few minutes.")


def title(values: list[str], context: Context) -> TopicHasText:
    """The index has a title with its first post. Whoever sees the topic sees the title, even if that post is hidden."""
    require_labels(context)
    parsed = _parse_keywords(values, context)
    access = context.guardian.access
    if "unindexed_titles" not in context.memo:
        context.memo["unindexed_titles"] = titles.list_unindexed(access.topic_rule())
    others = titles.find_matching(context.memo["unindexed_titles"], parsed, access.forum.index_language)
    phrases = tuple(map(labels.title_phrase, _phrases_of(parsed)))
    return TopicHasText(phrases, Q(number=1), keywords=parsed, other_topic_ids=others)


def _exact_texts(context: Context) -> tuple[str, ...]:
    """The values as they were written, since a space at either end counts."""
    return tuple(dict.fromkeys(value.text for value in context.term.values))


def exact(_: list[str], context: Context) -> HasCharacters:
    texts = _exact_texts(context)
    if len(texts) > _MAX_EXACT_TEXTS or max(map(len, texts)) > substrings.MAX_CHARACTERS:
        raise BadValue(f"exact: takes up to {_MAX_EXACT_TEXTS} texts, of up to {substrings.MAX_CHARACTERS} characters.")
    phrases = [phrase for text in texts if (phrase := substrings.implied_phrase(text))]
    # Version 1 of the analyser split some words differently.
    can_narrow = len(phrases) == len(texts) and index.oldest_version() > 1
    word_lists = (tuple(map(strip_accents, split_words(text)[:MAX_PHRASE_WORDS])) for text in texts)
    ranked_by = tuple((Phrase(words, is_prefix=True),) for words in word_lists if words)
    return HasCharacters(texts, tuple(dict.fromkeys(phrases)) if can_narrow else (), keywords=ranked_by)


def _describe(values: list[str], _: Context) -> str:
    return f"mentioning {one_of(map(quote, values))}"


def register(registry: Registry) -> None:
    registry.add_filter(
        "keywords",
        keywords,
        description="Posts that hold any of these words or phrases. A first post includes its topic's title.",
        describe=_describe,
        examples=["keywords:upload", 'keywords:"dark mode"', "keywords:migrat*"],
    )
    registry.add_filter(
        "topic_keywords",
        topic_keywords,
        description="Every post of a topic in which some post holds any of these words or phrases.",
        describe=lambda values, context: f"in a topic {_describe(values, context)}",
        examples=["topic_keywords:outage"],
    )
    registry.add_filter(
        "title",
        title,
        description="Every post of a topic whose title holds any of these words or phrases.",
        describe=lambda values, _: f"in a topic with {one_of(map(quote, values))} in its title",
        examples=["title:upload", 'title:"dark mode"'],
        yields_to_plugins=True,
    )
    registry.add_filter(
        "exact",
        exact,
        label="Exact text",
        description="Posts that hold exactly these characters, in any case. A first post includes its topic's title.",
        describe=lambda _, context: f"with the exact text {one_of(map(quote, _exact_texts(context)))}",
        examples=['exact:"max_results"', "exact:.NET"],
        yields_to_plugins=True,
    )
