"""The period that a query's dates name, and the same query one period earlier."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, tzinfo

from dateutil.relativedelta import relativedelta

from postsfilter.errors import InvalidInput
from postsfilter.extensions.filter import Context
from postsfilter.extensions.registry import registry
from postsfilter.filters.saved import saved
from postsfilter.language import BadValue, Query, parse, parse_date, term
from postsfilter.language.query import without_origins
from postsfilter.language.tree import And, Node, Not, Term, Value, conjoin, conjuncts, disjoin, negate, with_subquery
from postsfilter.query.posts_filter import PostsFilter

_NO_PERIOD = (
    "A comparison needs a period. Add a term such as after:30 days ago, or after:2026-05 before:2026-06,"
    " outside any OR or inner query."
)


class EmptyPeriod(InvalidInput):
    """The query's dates leave no time between them."""


@dataclass(frozen=True)
class Period:
    """From `start` up to but not including `end`. None is unbounded."""

    start: datetime | None
    end: datetime | None


def find_period(posts_filter: PostsFilter) -> Period:
    """The bounds that every match must meet: the tightest `after:` and `before:`, in saved filters too."""
    starts, ends = list[datetime](), list[datetime]()
    for part in conjuncts(_expand_dated(posts_filter.query.root, posts_filter)):
        node, is_negated = (part.child, True) if isinstance(part, Not) else (part, False)
        filter_ = registry.find_filter(node.key, posts_filter.guardian) if isinstance(node, Term) else None
        if isinstance(node, Term) and filter_ and filter_.name in ("after", "before"):
            is_after = filter_.name == "after"
            moments = [parse_date(value.text, posts_filter.now, posts_filter.timezone) for value in node.values]
            (starts if is_after != is_negated else ends).append(min(moments) if is_after else max(moments))
    return Period(max(starts, default=None), min(ends, default=None))


def previous_query(posts_filter: PostsFilter, period: Period) -> Query:
    """The query with every date moved back by the period's length. A period with no end runs until now."""
    now, zone = posts_filter.now, posts_filter.timezone
    if period.start is None:
        raise InvalidInput(_NO_PERIOD)
    if (period.end or now) <= period.start:
        raise EmptyPeriod("The query's period does not end after it starts, so there is nothing to compare.")

    def move_dates(node: Term) -> Node:
        if node.subquery is not None:
            return with_subquery(node.key, _map_terms(node.subquery, move_dates))
        if not _is_date(node, posts_filter):
            return node
        moments = (move_back(parse_date(value.text, now, zone)) for value in node.values)
        return replace(node, values=tuple(Value(date_value(moment, zone).isoformat()) for moment in moments))

    try:
        move_back = _step_back(period.start, period.end or now, zone)
        root = _map_terms(_expand_dated(posts_filter.query.root, posts_filter), move_dates)
        # A period with no end gets one, or the earlier period would include the later.
        end = Query() if period.end else term("before", date_value(period.start, zone))
    except BadValue as error:
        raise InvalidInput(f"A date in the query cannot be moved to the period before: {error}") from None
    except (OverflowError, ValueError):
        raise InvalidInput("The period before would not be on the calendar.") from None
    return without_origins(replace(posts_filter.query, root=root)) & end


def date_value(moment: datetime, zone: tzinfo) -> date:
    """A time as it reads best in a query: the day alone if it is that day's start."""
    local = moment.astimezone(zone)
    return local.date() if datetime.combine(local.date(), time.min, zone).astimezone(UTC) == moment else local


def _step_back(start: datetime, end: datetime, zone: tzinfo) -> Callable[[datetime], datetime]:
    """Whole months and whole days go back on the calendar, so that May follows April, and a clock change is no gap."""
    first, last = date_value(start, zone), date_value(end, zone)
    if isinstance(first, datetime) or isinstance(last, datetime):
        if start.astimezone(zone).time() != end.astimezone(zone).time():
            return lambda moment: moment - (end.astimezone(UTC) - start)
        step = relativedelta(days=(end.astimezone(zone).date() - start.astimezone(zone).date()).days)
    elif first.day == last.day == 1:
        step = relativedelta(last, first)
    else:
        step = relativedelta(days=(last - first).days)

    def move_back(moment: datetime) -> datetime:
        value = date_value(moment, zone)
        local = value if isinstance(value, datetime) else datetime.combine(value, time.min, zone)
        return (local - step).astimezone(UTC)

    return move_back


def _is_date(node: Term, posts_filter: PostsFilter) -> bool:
    filter_ = registry.find_filter(node.key, posts_filter.guardian)
    return filter_ is not None and filter_.value_type == "date"


def _has_date(node: Node, posts_filter: PostsFilter) -> bool:
    if isinstance(node, Term):
        return _is_date(node, posts_filter) if node.subquery is None else _has_date(node.subquery, posts_filter)
    return any(_has_date(child, posts_filter) for child in ([node.child] if isinstance(node, Not) else node.children))


def _expand_dated(root: Node, posts_filter: PostsFilter, *, is_nested: bool = False, is_shared: bool = False) -> Node:
    """Write out each saved filter that holds a date. The query must be valid, so that they form no cycle."""

    def expand(node: Term) -> Node:
        if node.subquery is not None:
            inner = _expand_dated(node.subquery, posts_filter, is_nested=is_nested, is_shared=is_shared)
            return with_subquery(node.key, inner)
        if node.key != "saved":
            return node
        context = Context(posts_filter.guardian, posts_filter.now, posts_filter.timezone, node)
        context.in_shared_filter = is_shared
        expanded = disjoin(
            _expand_dated(parse(row.query).root, posts_filter, is_nested=True, is_shared=is_shared or row.shared)
            for row in saved([value.text.strip() for value in node.values], context)
        )
        # A name that is left over from a shared filter could mean one of the actor's own.
        return expanded if is_nested or _has_date(expanded, posts_filter) else node

    return _map_terms(root, expand)


def _map_terms(node: Node, change: Callable[[Term], Node]) -> Node:
    if isinstance(node, Term):
        return change(node)
    if isinstance(node, Not):
        return negate(_map_terms(node.child, change))
    return (conjoin if isinstance(node, And) else disjoin)(_map_terms(child, change) for child in node.children)
