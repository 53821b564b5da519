"""Turns a query's tree into a tree of conditions, by looking up its names and dates for one actor at one time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import Q

from postsfilter.extensions.conditions import Condition, Isolated, Relation
from postsfilter.extensions.filter import Context, Filter, FilterResult, match_choice
from postsfilter.extensions.orders import LATEST, Order
from postsfilter.extensions.registry import registry
from postsfilter.language import BadValue, InvalidFilter, Problem, Query, closest_match, limits, parse, quote
from postsfilter.language.numbers import parse_integer
from postsfilter.language.printer import print_correction, print_node, print_with_values
from postsfilter.language.tree import DIRECTIVES, And, Node, Not, Term, needs_parentheses, rejoin_names
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian
from postsfilter.query import hints
from postsfilter.query.compiler import Junction, Literal, Resolved, negate
from postsfilter.query.ranking import find_signals
from postsfilter.query.related import Related

NOTHING_TO_RANK_BY = (
    "order:relevance needs something to rank by. Add a term such as keywords:upload or title:upload, not negated."
)

_MATCH_NOTHING = Junction(is_and=False, parts=())


@dataclass(frozen=True)
class UnknownName:
    key: str
    kind: str
    name: str
    # The name is under an odd number of NOTs, so fewer posts might match if it existed.
    is_excluded: bool


@dataclass
class Resolution:
    tree: Resolved = _MATCH_NOTHING
    order: Order = LATEST
    max_results: int | None = None
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    unknown_names: list[UnknownName] = field(default_factory=list)
    # What the result reveals besides posts: ("tag", id), ("group", id), and ("filter", name) for a restricted filter.
    dependencies: set[tuple[str, int | str]] = field(default_factory=set)
    # The filters' `Context.memo`.
    memo: dict[str, Any] = field(default_factory=dict)

    @property
    def lacks_signals(self) -> bool:
        return self.order.is_ranked and find_signals(self.tree).is_empty


def resolve(
    query: Query,
    guardian: Guardian,
    now: datetime,
    zone: tzinfo,
    text_length: int = 0,
    memo: dict[str, Any] | None = None,
) -> Resolution:
    """Resolve a query. `text_length` is the length of its text, or 0 for a query that was built in code."""
    try:
        result = Resolution(memo={} if memo is None else memo)
        return _Resolver(
            guardian, now, zone, is_typed=text_length > 0, character_count=text_length, result=result
        ).resolve(query)
    except _LimitExceeded as error:
        return Resolution(errors=error.errors)


class _LimitExceeded(InvalidFilter):
    """Stops resolving at once, and becomes the query's only error."""


@dataclass
class _Resolver:
    guardian: Guardian
    now: datetime
    zone: tzinfo
    is_typed: bool
    character_count: int
    term_count: int = 0
    value_count: int = 0
    is_negated: bool = False
    result: Resolution = field(default_factory=Resolution)
    unknown_name_counter: Iterator[int] = field(default_factory=itertools.count)
    # The saved filters being expanded, outermost first, each with the term that named it.
    expanding: list[tuple[Term, SavedFilter]] = field(default_factory=list)

    def resolve(self, query: Query) -> Resolution:
        self.result.errors += [hints.for_bare_word(problem, self.guardian) for problem in query.problems]
        self.result.tree = self._resolve_node(query.root, depth=0, base_depth=0)
        for directive in query.directives:
            self._count_term(directive)
            try:
                self._apply_directive(directive)
            except BadValue as error:
                self._report_bad_value(directive, error)
        if self.result.lacks_signals and not self.result.errors:
            last_order = [directive for directive in query.directives if directive.key == "order"][-1]
            self.result.errors.append(self._build_problem(last_order, NOTHING_TO_RANK_BY))
        for problems in (self.result.errors, self.result.warnings):
            problems[:] = sorted(dict.fromkeys(problems), key=lambda problem: problem.start or 0)
        return self.result

    def _resolve_node(self, node: Node, depth: int, base_depth: int) -> Resolved:
        if isinstance(node, Term):
            return self._resolve_term(
                node, max(depth, base_depth + node.origin.depth if node.origin else 0), base_depth
            )
        self._check_limit(None, depth, limits.MAX_DEPTH, limits.TOO_DEEP)

        def resolve_child(child: Node) -> Resolved:
            return self._resolve_node(child, depth + 1 if needs_parentheses(child, node) else depth, base_depth)

        if isinstance(node, Not):
            self.is_negated = not self.is_negated
            resolved = resolve_child(node.child)
            self.is_negated = not self.is_negated
            return negate(resolved)
        # Equal terms share a key, so a repeated term is tested once.
        parts = {child if isinstance(child, Term) else id(child): resolve_child(child) for child in node.children}
        return Junction(isinstance(node, And), tuple(parts.values()))

    def _resolve_term(self, term: Term, depth: int, base_depth: int) -> Resolved:
        self._count_term(term)
        self._check_limit(term, depth, limits.MAX_DEPTH, limits.TOO_DEEP)
        filter_ = registry.find_filter(term.key, self.guardian)
        if filter_ is None:
            keys = [key for other in registry.enabled_filters(self.guardian) for key in other.keys]
            similar = closest_match(term.key, [*keys, *DIRECTIVES])
            self._report_error(term, f"There is no filter {quote(term.key)}.", similar and f"{similar}:")
            return _MATCH_NOTHING
        try:
            returned, context = self._apply(filter_, term)
            if context.unknown_names and (whole := rejoin_names(term)) != term:
                returned, context = self._retry_unsplit(filter_, whole, context) or (returned, context)
            self._collect_from_context(filter_, context)
            if isinstance(returned, list):
                return Junction(False, tuple(self._expand(term, saved, depth + 1) for saved in returned))
            if isinstance(returned, Relation) and term.subquery is not None:
                tree = self._resolve_node(term.subquery, depth + 1, base_depth)
                return Literal(Related(returned, tree, self.guardian, depth))
            if getattr(returned, "conditional", False):
                return Literal(Isolated(Q(returned)))
        except BadValue as error:
            self._report_bad_value(term, error)
            return _MATCH_NOTHING
        if not isinstance(returned, Condition):
            raise TypeError(f"The filter {filter_.name} returned {type(returned).__name__}, not a Q or an Exists.")
        return Literal(returned)

    def _apply(self, filter_: Filter, term: Term) -> tuple[FilterResult, Context]:
        in_shared_filter = any(saved.shared for _, saved in self.expanding)
        context = Context(
            self.guardian, self.now, self.zone, term, self.unknown_name_counter, in_shared_filter, memo=self.result.memo
        )
        return filter_.apply(clean_values(term, filter_), context), context

    def _retry_unsplit(self, filter_: Filter, whole: Term, first_try: Context) -> tuple[FilterResult, Context] | None:
        """Read 硬件、软件 or 『活动』 as one name. Version 0.1.0 stored such names without quotes."""
        returned, context = self._apply(filter_, whole)
        parts = {value.text for value in first_try.term.values}
        if any(name not in parts for _, name, _ in context.unknown_names):
            return None
        message = "A name here holds a comma or brackets. Put it in quotes, so that it cannot be misread."
        self.result.warnings.append(self._build_problem(whole, message, print_with_values(whole, whole.values)))
        return returned, context

    def _collect_from_context(self, filter_: Filter, context: Context) -> None:
        self.result.dependencies |= context.dependencies
        if filter_.enabled:
            self.result.dependencies.add(("filter", filter_.name))
        for kind, name, suggestion in context.unknown_names:
            missing = f"has the id {name}" if kind == "post" else f"is called {quote(name)}"
            message = f"No {kind} {missing}, so it matches nothing."
            self.result.warnings.append(self._build_problem(context.term, message, suggestion))
            self.result.unknown_names.append(UnknownName(filter_.name, kind, name, self.is_negated))

    def _expand(self, term: Term, saved: SavedFilter, depth: int) -> Resolved:
        names = [outer.name for _, outer in self.expanding]
        if saved.name in names:
            raise BadValue(f"Saved filters refer to each other: {' → '.join([*names, saved.name])}.")
        self.character_count += len(saved.query)
        self._check_limit(term, self.character_count, limits.MAX_CHARACTERS, limits.TOO_LONG)
        self._check_limit(term, depth, limits.MAX_DEPTH, limits.TOO_DEEP)
        query = parse(saved.query)
        self.expanding.append((term, saved))
        self.result.errors += [self._build_problem(term, problem.message) for problem in query.problems]
        resolved = self._resolve_node(query.root, depth, base_depth=depth)
        self.expanding.pop()
        return resolved

    def _apply_directive(self, term: Term) -> None:
        if len(term.values) != 1 or term.values[0].exact:
            raise BadValue(f"{term.key}: takes one value, without =.")
        text = term.values[0].text
        if term.key == "order":
            self.result.order = registry.orders[match_choice(text, tuple(registry.orders), "order")]
        else:
            limit = parse_integer(text.strip(), minimum=1)
            self.result.max_results = min(limit, self.result.max_results or limit)

    def _count_term(self, term: Term) -> None:
        self.term_count += 1
        self.value_count += len(term.values)
        if not self.is_typed and not self.expanding:
            self.character_count += len(term.key) + sum(len(value.text) + 1 for value in term.values)
        self._check_limit(term, self.term_count, limits.MAX_TERMS, limits.TOO_MANY_TERMS)
        self._check_limit(term, self.value_count, limits.MAX_VALUES, limits.TOO_MANY_VALUES)
        self._check_limit(term, self.character_count, limits.MAX_CHARACTERS, limits.TOO_LONG)

    def _check_limit(self, term: Term | None, count: int, limit: int, message: str) -> None:
        if count > limit:
            raise _LimitExceeded([self._build_problem(term, message)])

    def _report_bad_value(self, term: Term, error: BadValue) -> None:
        self._report_error(term, str(error), error.suggestion and print_correction(term, error.suggestion))

    def _report_error(self, term: Term, message: str, suggestion: str | None) -> None:
        """Record an error for a term. If the term is Discourse's syntax, a hint about that replaces the message."""
        is_operand = self.is_negated or bool(term.origin and term.origin.depth)
        problem = hints.for_term(term, self.guardian, is_operand) or Problem(message, suggestion=suggestion)
        self.result.errors.append(self._build_problem(term, problem.message, problem.suggestion))

    def _build_problem(self, term: Term | None, message: str, suggestion: str | None = None) -> Problem:
        """Build a problem located at a term. One inside a saved filter is located at the outer `saved:` term."""
        problem = Problem(message, suggestion=suggestion)
        if self.expanding:
            term, _ = self.expanding[0]
            _, innermost = self.expanding[-1]
            problem = Problem(f"In the saved filter {quote(innermost.name)}: {problem}")
        if term and term.origin:
            return replace(problem, fragment=term.origin.fragment, start=term.origin.start, end=term.origin.end)
        return replace(problem, fragment=print_node(term)) if term else problem


def clean_values(term: Term, filter_: Filter) -> list[str]:
    if filter_.value_type == "query" and term.subquery is None:
        raise BadValue(f"{term.key}: takes a query in parentheses, as in {next(iter(filter_.examples), 'key:(…)')}.")
    if filter_.value_type != "query" and term.subquery is not None:
        raise BadValue(f"{term.key}: takes values, not a query in parentheses. Separate alternatives with commas.")
    if not filter_.accepts_exact and any(value.exact for value in term.values):
        raise BadValue(f"= leaves out subcategories, and means nothing for {term.key}:.")
    texts = [value.text.strip() for value in term.values]
    return [match_choice(text, filter_.choices, term.key) for text in texts] if filter_.choices else texts
