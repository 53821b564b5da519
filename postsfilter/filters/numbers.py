"""The filters that take ids, or ranges of counts."""

from django.db.models import Q

from postsfilter.db.expressions import in_ids, or_all
from postsfilter.extensions.conditions import InRange, OnColumn, OnTopicColumns
from postsfilter.extensions.filter import Context, DescribeFunction, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import MAX_INTEGER
from postsfilter.language.numbers import parse_integer, parse_range

_COMPARISON_WORDS = {"": "exactly", ">": "more than", ">=": "at least", "<": "fewer than", "<=": "at most"}


def _in_any_range(field: str, texts: list[str]) -> Q:
    tests = []
    for low, high in dict.fromkeys(map(parse_range, texts)):
        if low <= high:
            upper_bound = {f"{field}__lte": high} if high < MAX_INTEGER else {}
            tests.append(Q(**{f"{field}__gte": low}, **upper_bound))
    return or_all(tests)


def _likes(values: list[str], _: Context) -> OnColumn:
    test = _in_any_range("like_count", values)
    low, high = parse_range(values[0])
    if len(values) > 1 or low > high:
        return OnColumn(test, "like_count")
    return InRange(test, "like_count", low, high if high < MAX_INTEGER else None)


def _range_describer(template: str, singular: str, plural: str) -> DescribeFunction:
    def in_words(text: str) -> str:
        low, high = parse_range(text)
        if ".." in text:
            return f"{low} to {high}"
        sign = text.rstrip("0123456789")
        return f"{_COMPARISON_WORDS[sign]} {int(text[len(sign) :])}"

    def describe(values: list[str], _: Context) -> str:
        counts = one_of(map(in_words, values))
        return template.format(f"{counts} {singular if counts.endswith(' 1') else plural}")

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
        describe=_range_describer("with {}", "like", "likes"),
        examples=["likes:>5", "likes:2..5"],
    )
    registry.add_filter(
        "topic_replies",
        lambda values, _: OnTopicColumns(_in_any_range("reply_count", values)),
        value_type="range",
        description="Posts in topics with this many replies.",
        describe=_range_describer("in a topic with {}", "reply", "replies"),
        examples=["topic_replies:>=10"],
    )
