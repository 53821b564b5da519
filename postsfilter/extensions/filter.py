"""The `Filter` type, the `Context` that a filter is called with, and helpers for writing one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from heapq import nlargest
from itertools import count, pairwise
from typing import Any, TypeVar

from django.db.models import Q, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Length

from postsfilter.extensions.conditions import Condition, Relation
from postsfilter.language import BadValue, Term, closest_match, fold, quote
from postsfilter.language.printer import print_correction
from postsfilter.models import Named, Post, SavedFilter
from postsfilter.permissions.guardian import Guardian

_OBJECT_TYPES = ("member", "group", "category", "tag", "topic", "saved_filter")
VALUE_TYPES = ("text", "choice", "integer", "range", "date", "query", *_OBJECT_TYPES)
MAX_SUGGESTIONS = 20
# Each search for a similar name is slow, and a query may hold a thousand unknown names.
_MAX_CORRECTIONS = 5
_MAX_NEAR_CANDIDATES = 5_000
_MAX_NEAR_COMPARED = 200

NamedRow = TypeVar("NamedRow", bound=Named)


@dataclass
class Context:
    """Who is asking and when, for one term. It also collects what the filter reports about that term."""

    guardian: Guardian
    now: datetime
    timezone: tzinfo
    term: Term
    # All the terms of a query share this counter.
    unknown_name_counter: Iterator[int] = field(default_factory=count)
    in_shared_filter: bool = False
    # Slow look-ups that do not depend on the time. A query's terms and pages share them.
    memo: dict[str, Any] = field(default_factory=dict)
    # Each is (kind, name, the term corrected with a similar name).
    unknown_names: list[tuple[str, str, str | None]] = field(default_factory=list)
    dependencies: set[tuple[str, int | str]] = field(default_factory=set)

    @property
    def posts(self) -> QuerySet[Post]:
        """The posts that the actor may see."""
        return self.guardian.posts()

    def warn_unknown(self, kind: str, name: str, known: Callable[[], Iterable[str]] = tuple) -> None:
        """Warn that a name matches nothing. `known` returns names to suggest, all of which the actor may see."""
        similar = closest_match(name, known()) if next(self.unknown_name_counter) < _MAX_CORRECTIONS else None
        self.unknown_names.append((kind, name, similar and print_correction(self.term, similar, name)))

    def depends_on(self, kind: str, ids: Iterable[int]) -> None:
        """Record which tags or groups the result reveals, so that workflows do not publish it too widely."""
        self.dependencies.update((kind, row_id) for row_id in ids)


# `saved:` returns saved filters, whose queries are evaluated in place of the term.
# A filter that takes a query returns a Relation.
FilterResult = Q | Combinable | Condition | list[SavedFilter] | Relation
FilterFunction = Callable[[list[str], Context], FilterResult]
DescribeFunction = Callable[[list[str], Context], str]
SuggestFunction = Callable[[str, Guardian], Iterable[str]]


@dataclass(frozen=True)
class Filter:
    name: str
    apply: FilterFunction
    aliases: tuple[str, ...]
    enabled: Callable[[Guardian], bool] | None
    label: str
    description: str
    value_type: str
    choices: tuple[str, ...]
    examples: tuple[str, ...]
    suggest: SuggestFunction | None
    describe: DescribeFunction | None
    accepts_exact: bool
    yields_to_plugins: bool = False

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


def one_of(phrases: Iterable[str]) -> str:
    """Join alternatives as a sentence does: "a, b or c"."""
    *others, last = dict.fromkeys(phrases)
    return f"{', '.join(others)} or {last}" if others else last


def match_choice(text: str, choices: Sequence[str], key: str) -> str:
    for choice in choices:
        if fold(choice) == fold(text.strip()):
            return choice
    raise BadValue(f"{key}: takes {', '.join(choices)}; not {quote(text)}.", closest_match(text, choices))


def ids_by_name(visible: QuerySet[NamedRow], names: Iterable[str]) -> dict[str, set[int]]:
    """For each name, the ids of the rows that have it. The set is empty for an unknown name."""
    keys = {name: fold(name) for name in names}
    ids_by_key: dict[str, set[int]] = {key: set() for key in keys.values()}
    rows: QuerySet[Any, Any] = visible.filter(key__in=list(ids_by_key)).values_list("key", "pk")
    for key, row_id in rows:
        ids_by_key[key].add(row_id)
    return {name: ids_by_key[key] for name, key in keys.items()}


def names_near(visible: QuerySet[NamedRow], name: str) -> list[str]:
    """Names that this one may be a typo for: they have about its length, and start or end as it does."""
    key = fold(name)
    starts_or_ends_alike = Q(key__startswith=key[:1]) | Q(key__endswith=key[-2:])
    rows: QuerySet[Any] = visible.alias(size=Length("key"))
    rows = rows.filter(starts_or_ends_alike, size__range=(len(key) - 3, len(key) + 3)).order_by("key")
    names = list(rows.values_list(visible.model.NAME_FIELD, flat=True)[:_MAX_NEAR_CANDIDATES])
    if len(names) <= _MAX_NEAR_COMPARED:
        return names
    # The caller's full comparison is slow, so it gets only the names that share the most pairs of letters.
    pairs = set(pairwise(key))
    return nlargest(_MAX_NEAR_COMPARED, names, key=lambda other: len(pairs.intersection(pairwise(fold(other)))))


def names_starting(visible: QuerySet[NamedRow], prefix: str) -> list[str]:
    rows = visible.filter(key__startswith=fold(prefix)).order_by("key")
    return list(rows.values_list(visible.model.NAME_FIELD, flat=True)[:MAX_SUGGESTIONS])
