"""A query's tree to a tree of conditions: names get their meaning here, for one actor at one time."""

from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo

from django.db.models import Q

from postsfilter.extensions.conditions import Condition, Isolated
from postsfilter.extensions.filter import Context, Expansion, Filter, Outcome, SuggestionBudget, choose
from postsfilter.extensions.orders import LATEST, Order
from postsfilter.extensions.registry import registry
from postsfilter.language import BadValue, Problem, Query, limits, parse
from postsfilter.language.names import closest_match
from postsfilter.language.numbers import parse_integer
from postsfilter.language.printer import corrected, print_node, retyped
from postsfilter.language.problems import quote
from postsfilter.language.tree import DIRECTIVES, And, Node, Not, Term, needs_parentheses, with_whole_names
from postsfilter.permissions.guardian import Guardian
from postsfilter.query import hints
from postsfilter.query.compiler import Junction, Literal, Resolved, negated

_NOTHING = Junction(is_and=False, parts=())


@dataclass(frozen=True)
class UnknownName:
    key: str
    kind: str
    name: str
    # Under an odd number of NOTs: were it known, fewer posts might match.
    is_excluded: bool


@dataclass
class Resolution:
    tree: Resolved = _NOTHING
    order: Order = LATEST
    max_results: int | None = None
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    unknown: list[UnknownName] = field(default_factory=list)
    # What the result reveals besides posts: ("tag", id), ("group", id), and ("filter", name) for a restricted one.
    used: set[tuple[str, int | str]] = field(default_factory=set)


def resolve(query: Query, guardian: Guardian, now: datetime, zone: tzinfo, characters: int = 0) -> Resolution:
    """`characters` is the length of the query as typed, where it was."""
    try:
        return _Resolver(guardian, now, zone, characters).resolve(query)
    except _OverLimit as over:
        return Resolution(errors=[over.problem])


class _OverLimit(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class _Resolver:
    def __init__(self, guardian: Guardian, now: datetime, zone: tzinfo, characters: int) -> None:
        self.guardian, self.now, self.zone = guardian, now, zone
        self.result = Resolution()
        self.suggestions = SuggestionBudget()
        self.characters, self.terms, self.values = characters, 0, 0
        self.is_negated = False
        self.is_typed = characters > 0
        # The saved filters being expanded, outermost first, each with the term that named it.
        self.expanding: list[tuple[Term, Expansion]] = []

    def resolve(self, query: Query) -> Resolution:
        self.result.errors += [hints.for_bare_word(problem, self.guardian) for problem in query.problems]
        self.result.tree = self._node(query.root, depth=0, base_depth=0)
        for directive in query.directives:
            self._count(directive)
            try:
                self._directive(directive)
            except BadValue as error:
                self._bad_value(directive, error)
        for problems in (self.result.errors, self.result.warnings):
            problems[:] = sorted(dict.fromkeys(problems), key=lambda problem: problem.start or 0)
        return self.result

    def _node(self, node: Node, depth: int, base_depth: int) -> Resolved:
        if isinstance(node, Term):
            return self._term(node, max(depth, base_depth + node.origin.depth if node.origin else 0))
        if depth > limits.MAX_DEPTH:
            raise _OverLimit(self._problem(None, limits.TOO_DEEP))
        children = [node.child] if isinstance(node, Not) else node.children
        self.is_negated ^= isinstance(node, Not)
        parts = [self._node(child, depth + needs_parentheses(child, node), base_depth) for child in children]
        self.is_negated ^= isinstance(node, Not)
        if isinstance(node, Not):
            return negated(parts[0])
        # A term that is repeated is tested once.
        distinct = {
            child if isinstance(child, Term) else id(child): part for child, part in zip(children, parts, strict=True)
        }
        return Junction(isinstance(node, And), tuple(distinct.values()))

    def _term(self, term: Term, depth: int) -> Resolved:
        self._count(term)
        if depth > limits.MAX_DEPTH:
            raise _OverLimit(self._problem(term, limits.TOO_DEEP))
        found = registry.find_filter(term.key, self.guardian)
        if found is None:
            self._unknown_key(term)
            return _NOTHING
        try:
            outcome, context = self._apply(found, term)
            if context.unknown and (whole := with_whole_names(term)) != term:
                outcome, context = self._as_whole_names(found, whole, context) or (outcome, context)
            self._note_findings(found, context)
            if isinstance(outcome, list):
                return Junction(False, tuple(self._expand(term, each, depth + 1) for each in outcome))
        except BadValue as error:
            self._bad_value(term, error)
            return _NOTHING
        if getattr(outcome, "conditional", False):
            return Literal(Isolated(Q(outcome)))
        if not isinstance(outcome, Condition):
            raise TypeError(f"The filter {found.name} returned {type(outcome).__name__}, not a Q or an Exists.")
        return Literal(outcome)

    def _apply(self, found: Filter, term: Term) -> tuple[Outcome, Context]:
        within_shared = any(expansion.shared for _, expansion in self.expanding)
        context = Context(self.guardian, self.now, self.zone, term, self.suggestions, within_shared)
        return found.apply(read_values(term, found), context), context

    def _as_whole_names(self, found: Filter, whole: Term, split: Context) -> tuple[Outcome, Context] | None:
        """0.1.0 wrote names such as 硬件、软件 and 『活动』 without quotes, and stored queries must still find them."""
        outcome, context = self._apply(found, whole)
        parts = {value.text for value in split.term.values}
        if any(name not in parts for _, name, _ in context.unknown):
            return None
        message = "A name here holds a comma or brackets. Put it in quotes, so that it cannot be misread."
        self.result.warnings.append(self._problem(whole, message, retyped(whole, whole.values)))
        return outcome, context

    def _note_findings(self, found: Filter, context: Context) -> None:
        self.result.used |= context.used | ({("filter", found.name)} if found.enabled else set())
        for kind, name, suggestion in context.unknown:
            message = f"No {kind} is called {quote(name)}, so it matches nothing."
            self.result.warnings.append(self._problem(context.term, message, suggestion))
            self.result.unknown.append(UnknownName(found.name, kind, name, self.is_negated))

    def _expand(self, term: Term, expansion: Expansion, depth: int) -> Resolved:
        names = [outer.name for _, outer in self.expanding]
        if expansion.name in names:
            raise BadValue(f"Saved filters refer to each other: {' → '.join([*names, expansion.name])}.")
        self.characters += len(expansion.text)
        if self.characters > limits.MAX_CHARACTERS:
            raise _OverLimit(self._problem(term, limits.TOO_LONG))
        if depth > limits.MAX_DEPTH:
            raise _OverLimit(self._problem(term, limits.TOO_DEEP))
        query = parse(expansion.text)
        self.expanding.append((term, expansion))
        self.result.errors += [self._problem(term, problem.message) for problem in query.problems]
        resolved = self._node(query.root, depth, base_depth=depth)
        self.expanding.pop()
        return resolved

    def _directive(self, term: Term) -> None:
        if len(term.values) != 1 or term.values[0].exact:
            raise BadValue(f"{term.key}: takes one value, without =.")
        text = term.values[0].text
        if term.key == "order":
            self.result.order = registry.orders[choose(text, tuple(registry.orders), "order")]
        else:
            limit = parse_integer(text.strip(), minimum=1)
            self.result.max_results = min(limit, self.result.max_results or limit)

    def _count(self, term: Term) -> None:
        self.terms += 1
        self.values += len(term.values)
        if not self.is_typed and not self.expanding:
            self.characters += len(term.key) + sum(len(value.text) + 1 for value in term.values)
        for count, limit, message in (
            (self.terms, limits.MAX_TERMS, limits.TOO_MANY_TERMS),
            (self.values, limits.MAX_VALUES, limits.TOO_MANY_VALUES),
            (self.characters, limits.MAX_CHARACTERS, limits.TOO_LONG),
        ):
            if count > limit:
                raise _OverLimit(self._problem(term, message))

    def _unknown_key(self, term: Term) -> None:
        known = [key for each in registry.enabled_filters(self.guardian) for key in each.keys]
        near = closest_match(term.key, [*known, *DIRECTIVES])
        self._refuse(term, f"There is no filter {quote(term.key)}.", near and f"{near}:")

    def _bad_value(self, term: Term, error: BadValue) -> None:
        self._refuse(term, str(error), error.suggestion and corrected(term, error.suggestion))

    def _refuse(self, term: Term, message: str, suggestion: str | None) -> None:
        """What the term means in Discourse comes before what it looks like here."""
        is_operand = self.is_negated or bool(term.origin and term.origin.depth)
        hint = hints.for_term(term, self.guardian, is_operand)
        self.result.errors.append(self._problem(term, *(hint or (message, suggestion))))

    def _problem(self, term: Term | None, message: str, suggestion: str | None = None) -> Problem:
        """A problem inside a saved filter is shown at the term that the asker typed."""
        if self.expanding:
            term = self.expanding[0][0]
            inner = Problem(message, suggestion=suggestion)
            message, suggestion = f"In the saved filter {quote(self.expanding[-1][1].name)}: {inner}", None
        problem = Problem(message, suggestion=suggestion)
        if term and term.origin:
            return replace(problem, fragment=term.origin.fragment, start=term.origin.start, end=term.origin.end)
        return replace(problem, fragment=print_node(term)) if term else problem


def read_values(term: Term, found: Filter) -> list[str]:
    if not found.accepts_exact and any(value.exact for value in term.values):
        raise BadValue(f"= leaves out subcategories, and means nothing for {term.key}:.")
    texts = [value.text.strip() for value in term.values]
    return [choose(text, found.choices, term.key) for text in texts] if found.choices else texts
