"""The date filters. `after:` includes its instant and `before:` does not, so adjacent periods never overlap."""

from contextlib import suppress
from datetime import datetime, time
from functools import partial

from django.db.models import Q

from postsfilter.extensions.conditions import Condition, InRange, TopicStarted
from postsfilter.extensions.filter import Context
from postsfilter.extensions.registry import Registry
from postsfilter.language import parse_date
from postsfilter.language.days import MONTHS
from postsfilter.models import Post, Topic
from postsfilter.permissions.guardian import Guardian

_COMMON_DATES = (
    *("today", "yesterday", "7 days ago", "30 days ago", "1 year ago", "@today-7d", "monday"),
    *("this month", "last month", "this quarter", "last quarter", "this year", "last year"),
)

# Each is (the name and its aliases, the label, the model that is tested, the lookup).
_FILTERS: list[tuple[list[str], str, type[Post | Topic], str]] = [
    (["after", "created_after"], "Posted on or after", Post, "created_at__gte"),
    (["before", "created_before"], "Posted before", Post, "created_at__lt"),
    (["topic_after", "topic_created_after"], "Topic started on or after", Topic, "created_at__gte"),
    (["topic_before", "topic_created_before"], "Topic started before", Topic, "created_at__lt"),
    (["updated_after", "updated_since"], "Last edited on or after", Post, "updated_at__gte"),
    (["updated_before"], "Last edited before", Post, "updated_at__lt"),
]


def _loosest_bound(lookup: str, values: list[str], context: Context) -> datetime:
    """A post may match any of the values, so only the least restrictive one counts."""
    moments = [parse_date(value, context.now, context.timezone) for value in values]
    return min(moments) if lookup.endswith("gte") else max(moments)


def _date_condition(model: type[Post | Topic], lookup: str, values: list[str], context: Context) -> Condition:
    moment = _loosest_bound(lookup, values, context)
    test = Q((lookup, moment))
    if model is Topic:
        return TopicStarted(test, moment)
    column, comparison = lookup.split("__")
    return InRange(test, column, moment, None) if comparison == "gte" else InRange(test, column, None, moment)


def _describe(label: str, lookup: str, values: list[str], context: Context) -> str:
    moment = _loosest_bound(lookup, values, context)
    with suppress(OverflowError):
        moment = moment.astimezone(context.timezone)
    clock = "" if moment.time() == time.min else f", {moment:%H:%M %Z}"
    phrase = f"in a {label.lower()}" if label.startswith("Topic") else label.lower().replace("posted", "written")
    return f"{phrase} {moment.day} {MONTHS[moment.month - 1].title()} {moment.year}{clock}"


def _suggest_dates(prefix: str, _: Guardian) -> list[str]:
    return [text for text in _COMMON_DATES if text.startswith(prefix.lower())]


def register(registry: Registry) -> None:
    for (name, *aliases), label, model, lookup in _FILTERS:
        registry.add_filter(
            name,
            partial(_date_condition, model, lookup),
            aliases=aliases,
            label=label,
            value_type="date",
            description=f"{label} this date or time.",
            examples=[f"{name}:2026-05-03", f"{name}:7 days ago"],
            describe=partial(_describe, label, lookup),
            suggest=_suggest_dates,
        )
