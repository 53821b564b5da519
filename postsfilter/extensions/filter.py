"""What a filter is, and what it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from heapq import nlargest
from itertools import pairwise
from typing import Any, TypeVar

from django.db.models import Q, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Length

from postsfilter.extensions.conditions import Condition
from postsfilter.language import BadValue
from postsfilter.language.names import closest_match, fold
from postsfilter.language.printer import corrected
from postsfilter.language.problems import quote
from postsfilter.language.tree import Term
from postsfilter.models import Named, Post
from postsfilter.permissions.guardian import Guardian

VALUE_TYPES = (
    "text",
    "choice",
    "integer",
    "range",
    "date",
    "member",
    "group",
    "category",
    "tag",
    "topic",
    "saved_filter",
)
MAX_SUGGESTIONS = 20
_MAX_NEAR_CANDIDATES = 5_000
_MAX_NEAR_COMPARED = 200

NamedRow = TypeVar("NamedRow", bound=Named)


@dataclass(frozen=True)
class Expansion:
    """A stored query that stands in for a term."""

    name: str
    text: str
    shared: bool


@dataclass
class SuggestionBudget:
    """Looking for a near name is slow, and a query may hold a thousand unknown ones."""

    left: int = 5

    def spend(self) -> bool:
        self.left -= 1
        return self.left >= 0


@dataclass
class Context:
    guardian: Guardian
    now: datetime
    timezone: tzinfo
    term: Term
    suggestions: SuggestionBudget = field(default_factory=SuggestionBudget)
    within_shared: bool = False
    # The kind, the name, and the term with a near name in its place.
    unknown: list[tuple[str, str, str | None]] = field(default_factory=list)
    used: set[tuple[str, int | str]] = field(default_factory=set)

    @property
    def posts(self) -> QuerySet[Post]:
        """The posts that the actor may see."""
        return self.guardian.posts()

    def warn_unknown(self, kind: str, name: str, known: Callable[[], Iterable[str]] = tuple) -> None:
        """Say that a name matches nothing. `known` gives the names that the actor may be offered instead."""
        near = closest_match(name, known()) if self.suggestions.spend() else None
        suggestion = near and corrected(self.term, near, name)
        self.unknown.append((kind, name, suggestion))

    def depends_on(self, kind: str, ids: Iterable[int]) -> None:
        """Say which tags or groups the result reveals, so that workflows do not publish it too widely."""
        self.used.update((kind, each) for each in ids)


Outcome = Q | Combinable | Condition | list[Expansion]
FilterFunction = Callable[[list[str], Context], Outcome]
Describe = Callable[[list[str], Context], str]
Suggest = Callable[[str, Guardian], Iterable[str]]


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
    suggest: Suggest | None
    describe: Describe | None
    accepts_exact: bool

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    def is_enabled(self, guardian: Guardian) -> bool:
        return self.enabled is None or self.enabled(guardian)


def one_of(phrases: Iterable[str]) -> str:
    """Alternatives, as a sentence lists them: "a, b or c"."""
    *others, last = dict.fromkeys(phrases)
    return f"{', '.join(others)} or {last}" if others else last


def choose(text: str, choices: Sequence[str], key: str) -> str:
    for choice in choices:
        if fold(choice) == fold(text.strip()):
            return choice
    raise BadValue(f"{key}: takes {', '.join(choices)}; not {quote(text)}.", closest_match(text, choices))


def ids_by_name(visible: QuerySet[NamedRow], names: Iterable[str]) -> dict[str, set[int]]:
    """For each name, the ids of the rows that have it. The set is empty for an unknown name."""
    keys = {name: fold(name) for name in names}
    found: dict[str, set[int]] = {key: set() for key in keys.values()}
    rows: QuerySet[Any, Any] = visible.filter(key__in=list(found)).values_list("key", "pk")
    for key, row_id in rows:
        found[key].add(row_id)
    return {name: found[key] for name, key in keys.items()}


def names_near(visible: QuerySet[NamedRow], name: str) -> list[str]:
    """Names that could be a slip for this one: of about its length, with a letter in the same place."""
    key = fold(name)
    alike = Q(key__startswith=key[:1]) | Q(key__endswith=key[-2:])
    rows: QuerySet[Any] = visible.alias(size=Length("key"))
    rows = rows.filter(alike, size__range=(len(key) - 3, len(key) + 3)).order_by("key")
    names = list(rows.values_list(visible.model.NAME_FIELD, flat=True)[:_MAX_NEAR_CANDIDATES])
    if len(names) <= _MAX_NEAR_COMPARED:
        return names
    # Comparing two names properly is slow, so only those that share most pairs of letters get that far.
    pairs = set(pairwise(key))
    return nlargest(_MAX_NEAR_COMPARED, names, key=lambda each: len(pairs.intersection(pairwise(fold(each)))))


def names_starting(visible: QuerySet[NamedRow], prefix: str) -> list[str]:
    rows = visible.filter(key__startswith=fold(prefix)).order_by("key")
    return list(rows.values_list(visible.model.NAME_FIELD, flat=True)[:MAX_SUGGESTIONS])
