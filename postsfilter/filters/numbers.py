"""The filters that take ids, or ranges of counts."""

from functools import partial

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.expressions import in_ids, or_all
from postsfilter.extensions.conditions import Indexed, InRange, OnColumn, OnTopicColumns
from postsfilter.extensions.filter import Context, DescribeFunction, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import MAX_INTEGER, BadValue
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


def _participants(values: list[str], _: Context) -> OnTopicColumns:
    try:
        return OnTopicColumns(_in_any_range("participant_count", values))
    except BadValue as error:
        if not any(character.isalpha() for value in values for character in value):
            raise
        raise BadValue(f"{error} For the topics in which sam has posted, write topic_has:(username:sam).") from None


def _topic_views(values: list[str], context: Context) -> OnTopicColumns:
    test, topics = _in_any_range("view_count", values), context.guardian.topics()
    uncounted = topics.filter(view_count=None)
    is_incomplete = uncounted.filter(imported=True).exists() or (
        uncounted.exists() and not topics.filter(imported=True).exists()
    )
    caveat = _describe_missing("topics have no view count") if is_incomplete else ""
    return OnTopicColumns(Q(view_count__isnull=False) & test, caveat=caveat)


def _trust_level(values: list[str], context: Context) -> Indexed:
    members = context.guardian.members()
    matching = members.filter(_in_any_range("trust_level", values))
    unrated = members.filter(Exists(context.posts.filter(author_id=OuterRef("pk"))), trust_level=None)
    is_incomplete = (unrated.filter(imported=True) if members.filter(imported=True).exists() else unrated).exists()
    caveat = _describe_missing("authors have no trust level") if is_incomplete else ""
    return Indexed(matching, "id", "author_id", label="the members of that trust level", caveat=caveat)


def _describe_missing(what: str) -> str:
    return f"Some or all {what}, so they match no number. If the source has these, a new import or sync brings them."


def _describe_trust_levels(values: list[str], _: Context) -> str:
    def in_words(text: str) -> str:
        low, high = parse_range(text)
        if low >= high:
            return str(low) if low == high else "below 0"
        return f"{low} or higher" if high == MAX_INTEGER else f"{low} to {high}"

    return f"by a member of trust level {one_of(map(in_words, values))}"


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
    add_range = partial(registry.add_filter, value_type="range", yields_to_plugins=True)
    add_range(
        "participants",
        _participants,
        description="Posts in topics in which this many people have posted.",
        describe=_range_describer("in a topic with {}", "participant", "participants"),
        examples=["participants:>=3"],
    )
    add_range(
        "topic_likes",
        lambda values, _: OnTopicColumns(_in_any_range("total_likes", values)),
        description="Posts in topics whose posts have this many likes in all.",
        describe=_range_describer("in a topic with {}", "like", "likes"),
        examples=["topic_likes:>=10"],
    )
    add_range(
        "topic_views",
        _topic_views,
        description="Posts in topics with this many views.",
        describe=_range_describer("in a topic with {}", "view", "views"),
        examples=["topic_views:>1000"],
    )
    add_range(
        "trust_level",
        _trust_level,
        description="Posts by members who now have this trust level. Discourse's go from 0 to 4.",
        describe=_describe_trust_levels,
        examples=["trust_level:0", "trust_level:>=2"],
    )
