"""Filters by id and by count."""

from django.db.models import Q

from postsfilter.db.expressions import in_ids, or_all
from postsfilter.extensions.conditions import InRange, OnColumn, OnTopicColumns
from postsfilter.extensions.filter import Context, Describe, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.numbers import parse_integer, parse_range

_SIGNS = {"": "exactly", ">": "more than", ">=": "at least", "<": "fewer than", "<=": "at most"}


def _within(field: str, texts: list[str]) -> Q:
    ranges = [(low, high) for low, high in dict.fromkeys(map(parse_range, texts)) if low <= high]
    return or_all(
        [Q(**{f"{field}__gte": low}, **({f"{field}__lte": high} if high < MAX_INTEGER else {})) for low, high in ranges]
    )


def _likes(values: list[str], _: Context) -> OnColumn:
    test, (low, high) = _within("like_count", values), parse_range(values[0])
    if len(values) > 1 or low > high:
        return OnColumn(test, "like_count")
    return InRange(test, "like_count", low, high if high < MAX_INTEGER else None)


def _describing(template: str, one: str, many: str) -> Describe:
    def in_words(text: str) -> str:
        low, high = parse_range(text)
        if ".." in text:
            return f"{low} to {high}"
        sign = text.rstrip("0123456789")
        return f"{_SIGNS[sign]} {int(text[len(sign) :])}"

    def describe(values: list[str], _: Context) -> str:
        counts = one_of(map(in_words, values))
        return template.format(f"{counts} {one if counts.endswith(' 1') else many}")

    return describe


def register(registry: Registry) -> None:
    registry.add_filter(
        "topic",
        lambda values, _: OnColumn(in_ids("topic_id", map(parse_integer, values)), "topic_id"),
        aliases=["topics"],
        value_type="topic",
        description="Posts in the topics with these ids.",
        describe=lambda ids, _: f"in topic {one_of(ids)}",
        examples=["topic:45,46"],
    )
    registry.add_filter(
        "post",
        lambda values, _: OnColumn(in_ids("id", map(parse_integer, values)), "id"),
        aliases=["posts"],
        value_type="integer",
        description="The posts with these ids.",
        describe=lambda ids, _: f"with the id {one_of(ids)}",
        examples=["post:120"],
    )
    registry.add_filter(
        "likes",
        _likes,
        value_type="range",
        description="Posts with this many likes.",
        describe=_describing("with {}", "like", "likes"),
        examples=["likes:>5", "likes:2..5"],
    )
    registry.add_filter(
        "topic_replies",
        lambda values, _: OnTopicColumns(_within("reply_count", values)),
        value_type="range",
        description="Posts in topics with this many replies.",
        describe=_describing("in a topic with {}", "reply", "replies"),
        examples=["topic_replies:>=10"],
    )
