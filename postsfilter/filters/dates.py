"""Filters by time. After includes its instant and before does not, so adjacent windows fit together."""

from contextlib import suppress
from datetime import datetime, time
from functools import partial

from django.db.models import Q

from postsfilter.extensions.conditions import Condition, InRange, OnTopicColumns
from postsfilter.extensions.filter import Context
from postsfilter.extensions.registry import Registry
from postsfilter.language.dates import parse_date
from postsfilter.language.days import MONTHS
from postsfilter.models import Post, Topic
from postsfilter.permissions.guardian import Guardian

_COMMON_DATES = (
    *("today", "yesterday", "7 days ago", "30 days ago", "1 year ago", "@today-7d", "monday"),
    *("this month", "last month", "this quarter", "last quarter", "this year", "last year"),
)

# The key and its aliases, the label, and what is compared.
_FILTERS: list[tuple[list[str], str, type[Post | Topic], str]] = [
    (["after", "created_after"], "Posted on or after", Post, "created_at__gte"),
    (["before", "created_before"], "Posted before", Post, "created_at__lt"),
    (["topic_after", "topic_created_after"], "Topic started on or after", Topic, "created_at__gte"),
    (["topic_before", "topic_created_before"], "Topic started before", Topic, "created_at__lt"),
    (["updated_after", "updated_since"], "Last edited on or after", Post, "updated_at__gte"),
    (["updated_before"], "Last edited before", Post, "updated_at__lt"),
]


def _widest(lookup: str, values: list[str], context: Context) -> datetime:
    moments = [parse_date(value, context.now, context.timezone) for value in values]
    return min(moments) if lookup.endswith("gte") else max(moments)


def _compare(on: type[Post | Topic], lookup: str, values: list[str], context: Context) -> Condition:
    moment = _widest(lookup, values, context)
    test, (column, comparison) = Q((lookup, moment)), lookup.split("__")
    if on is Topic:
        return OnTopicColumns(test)
    return InRange(test, column, moment, None) if comparison == "gte" else InRange(test, column, None, moment)


def _describe(label: str, lookup: str, values: list[str], context: Context) -> str:
    moment = _widest(lookup, values, context)
    with suppress(OverflowError):
        moment = moment.astimezone(context.timezone)
    clock = "" if moment.time() == time.min else f", {moment:%H:%M %Z}"
    lead = "in a " * label.startswith("Topic") + label.lower().replace("posted", "written")
    return f"{lead} {moment.day} {MONTHS[moment.month - 1].title()} {moment.year}{clock}"


def _suggest_dates(prefix: str, _: Guardian) -> list[str]:
    return [spelling for spelling in _COMMON_DATES if spelling.startswith(prefix.lower())]


def register(registry: Registry) -> None:
    for (name, *aliases), label, on, lookup in _FILTERS:
        registry.add_filter(
            name,
            partial(_compare, on, lookup),
            aliases=aliases,
            label=label,
            value_type="date",
            description=f"{label} this date or time.",
            examples=[f"{name}:2026-05-03", f"{name}:7 days ago"],
            describe=partial(_describe, label, lookup),
            suggest=_suggest_dates,
        )
