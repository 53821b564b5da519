"""`PostsFilter`, the entry point for running a query as an actor."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.db.models import Manager, QuerySet
from django.utils.timezone import now as current_time

from postsfilter import conf
from postsfilter.db.batches import BATCH_SIZE
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.extensions.conditions import CloseInMeaning, Indexed, OnTopic
from postsfilter.extensions.registry import registry
from postsfilter.language import MAX_INTEGER, InvalidFilter, Problem, Query, parse, quote
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query import planner, queryset_filters
from postsfilter.query.compiler import Resolved, compile_tree, conjuncts, literals
from postsfilter.query.cursors import Cursor
from postsfilter.query.options import option_info
from postsfilter.query.ranking import Ranker, RankOf, find_signals
from postsfilter.query.ranking.limits import MAX_KEYWORDS
from postsfilter.query.related import inner_literals
from postsfilter.query.resolver import NOTHING_TO_RANK_BY, Resolution, resolve

MAX_PAGE_SIZE = 10_000

_PARTLY_RANKED = (
    "There are too many matches to rank them all. The likeliest are ranked, and the others follow them, newest first."
)


@dataclass(frozen=True)
class Page:
    posts: list[Post]
    next_cursor: str | None


class PostsFilter:
    """The posts that match a query and that the guardian may see. Constructing one never raises.

    It reads the actor's permissions once, at first use, so make a new one for each request.
    """

    option_info = staticmethod(option_info)
    add_filter = staticmethod(queryset_filters.add_filter)
    remove_filter = staticmethod(registry.remove_filter)

    def __init__(
        self,
        query: str | Query | None = None,
        guardian: Guardian | None = None,
        *,
        scope: QuerySet[Post] | None = None,
        limit: int | None = None,
        offset: int | None = None,
        now: datetime | None = None,
        timezone: str | tzinfo | None = None,
    ) -> None:
        self._argument_errors: list[Problem] = []
        self._set_query(query)
        self._live_guardian = guardian if isinstance(guardian, Guardian) else Guardian(guardian)
        self.guardian = self._live_guardian.snapshot()
        self.scope = self._clean_scope(scope)
        self._limit = self._clean_count("limit", limit)
        self.offset = self._clean_count("offset", offset) or 0
        self.timezone = self._clean_timezone(timezone)
        if not isinstance(now, datetime | None):
            self._argument_errors.append(Problem("now must be a datetime.", "now"))
            now = None
        self._has_fixed_now = now is not None
        now = now or current_time()
        self.now = now if now.tzinfo else now.replace(tzinfo=self.timezone)
        # The steps that the planner took for the latest page or count.
        self.plan: list[planner.Step] = []

    def _set_query(self, query: Any) -> None:
        self._resolution: Resolution | None = None
        self._ranker: tuple[QuerySet[Post] | None, datetime, Ranker] | None = None
        self._text_length = len(query) if isinstance(query, str) else 0
        if query is None or isinstance(query, str):
            query = parse(query or "")
        elif not isinstance(query, Query):
            query = Query(problems=(Problem(f"A query is text or a Query, not {type(query).__name__}."),))
        self.query: Query = query

    @property
    def resolution(self) -> Resolution:
        if self._resolution is None:
            self._resolution = resolve(self.query, self.guardian, self.now, self.timezone, self._text_length)
        return self._resolution

    @property
    def errors(self) -> list[Problem]:
        return self._argument_errors + self.resolution.errors

    @property
    def warnings(self) -> list[Problem]:
        tree = self.resolution.tree
        conditions = [literal.condition for literal in (*literals(tree), *inner_literals(tree))]
        caveats = [each.caveat for each in conditions if isinstance(each, Indexed | OnTopic)]
        caveats += [caveat for each in conditions if isinstance(each, CloseInMeaning) for caveat in each.caveats]
        if self.resolution.order.is_ranked and not self.errors:
            caveats += self._ranking_caveats()
        return self.resolution.warnings + [Problem(caveat) for caveat in dict.fromkeys(caveats) if caveat]

    def _ranking_caveats(self) -> Iterator[str]:
        if find_signals(self.resolution.tree).has_more_keywords:
            yield f"Only the first {MAX_KEYWORDS} keywords count towards the order."
        try:
            with time_limit():
                # A later page has a ranker already, with the first page's time.
                ranker = self._ranker[2] if self._ranker and self._ranker[0] is self.scope else self._first_ranker()
                has_unranked = ranker.has_unranked
        except QueryTimeout:
            has_unranked = True
        if has_unranked:
            yield _PARTLY_RANKED

    @property
    def order_by(self) -> list[Any]:
        """The arguments of `QuerySet.order_by` that put the matches in the query's order."""
        order = self.resolution.order
        if not order.is_ranked:
            return order.order_by
        # A copy, because the queryset must keep its order if this filter is given another query or scope.
        frozen = copy.copy(self)
        return [RankOf(lambda: frozen._first_ranker().ranked_ids).asc(), *order.order_by]

    @property
    def invalid_filters(self) -> list[str]:
        return [error.fragment for error in self.errors]

    @property
    def limit(self) -> int | None:
        """The smaller of the caller's limit and the query's `max_results:`."""
        limits = [limit for limit in (self._limit, self.resolution.max_results) if limit is not None]
        return min(limits, default=None)

    def raise_for_errors(self) -> None:
        if self.errors:
            raise InvalidFilter(self.errors)

    def filter_from_query_string(self, query: str | Query | None) -> QuerySet[Post]:
        """Replace the query, read the actor's permissions again, and return `search()`."""
        self._set_query(query)
        self.guardian = self._live_guardian.snapshot()
        self.now = self.now if self._has_fixed_now else current_time()
        return self.search()

    def copy_with(self, *, limit: int | None = None, order: str | None = None) -> "PostsFilter":
        """Copy this filter with a new limit and no offset. The copy has the same `now`, and resolves nothing again."""
        other = copy.copy(self)
        other._limit = limit
        other.offset = 0
        other._resolution = replace(self.resolution, order=registry.orders[order]) if order else self.resolution
        if other._resolution.lacks_signals and not other._resolution.errors:
            other._resolution.errors = [Problem(NOTHING_TO_RANK_BY, f"order:{order}")]
        return other

    def without_limit(self, now: datetime | None = None) -> "PostsFilter":
        """Copy this filter without its limit, offset and `max_results:`. Relative dates count from `now`, if given."""
        other = self.copy_with()
        if now and now != self.now:
            other.now, other._resolution = now, None
        other._resolution = replace(other.resolution, max_results=None)
        other.raise_for_errors()
        return other

    def keep_work_of(self, other: "PostsFilter") -> None:
        """Take a copy's plan and ranking, so that `warnings` need not rank again."""
        self.plan, self._ranker = other.plan, other._ranker

    def ranker(self, basis: list[Any] | None) -> Ranker:
        """The ranking that `page` uses for a cursor with this basis."""
        return self._get_ranker(self.start_plan(), self.now, basis)

    def start_plan(self) -> planner.Search:
        """The whole query in the planner's form, for the rest of this package."""
        return self._start_plan(self.resolution.tree)

    def search(self) -> QuerySet[Post]:
        """The matches as a lazy, ordered queryset. It is never sliced, so it can be filtered further."""
        self.raise_for_errors()
        # The query only ever narrows the guardian's posts, so no term can reveal one that the actor may not see.
        visible = self.guardian.posts(self.scope)
        order_by = self.order_by
        matches = visible.filter(compile_tree(self.resolution.tree)).order_by(*order_by)
        if self.limit is None and not self.offset:
            return matches
        post_ids = matches.values("pk")[self.offset : self._slice_end()]
        return visible.filter(pk__in=post_ids).order_by(*order_by)

    def search_for_pass(self) -> QuerySet[Post]:
        """`search()` in any order, for the rest of this package to add up."""
        if self.errors or self.limit is not None or self.offset:
            return self.search()
        return self.start_plan().queryset_for_pass()

    def count(self) -> int:
        self.raise_for_errors()
        return max(planner.count(self._start_plan(self.resolution.tree), self._slice_end()) - self.offset, 0)

    def page(self, size: int = 50, cursor: str | None = None, *, with_bodies: bool = True) -> Page:
        """A page of `search()`. A post written between two pages causes no repeat and no gap."""
        self.raise_for_errors()
        if not isinstance(size, int) or not 1 <= size <= MAX_PAGE_SIZE:
            raise InvalidFilter([Problem(f"A page holds from 1 to {MAX_PAGE_SIZE:,} posts.", f"size={size}")])
        previous = Cursor.unsign(str(cursor), str(self.query)) if cursor else None
        now = self.now
        resolution = self.resolution
        if previous and previous.now != now:
            now = previous.now
            resolution = resolve(self.query, self.guardian, now, self.timezone, self._text_length, resolution.memo)
            if resolution.errors:
                raise InvalidFilter(resolution.errors)
        offset = 0 if previous else self.offset
        returned = previous.posts_returned if previous else 0
        # Fetching one extra post tells whether there is a next page.
        limit = size + 1 if self.limit is None else min(size + 1, max(self.limit - returned, 0))
        search = replace(self._start_plan(resolution.tree, previous), with_bodies=with_bodies)
        if previous and search.order.is_ranked != bool(previous.basis):
            raise InvalidFilter([Problem("This cursor belongs to another order. Start again from the first page.")])
        if search.order.is_ranked:
            ranker = self._get_ranker(search, now, previous.basis) if previous else self._first_ranker(search)
            found = ranker.page(previous.position if previous else None, offset, limit, with_bodies)
            posts = [post for post, _ in found]
        else:
            posts = planner.page(search, offset, limit)
        if len(posts) <= size:
            return Page(posts, None)
        if search.order.is_ranked:
            next_cursor = Cursor(found[size - 1][1], returned + size, now, ranker.basis.as_list())
        else:
            next_cursor = Cursor(search.order.position(posts[size - 1]), returned + size, now)
        return Page(posts[:size], next_cursor.sign(str(self.query)))

    def pages(self, size: int = BATCH_SIZE, *, with_bodies: bool = True) -> Iterator[list[Post]]:
        """Yield every match, a page at a time, in constant memory."""
        page = self.page(size, with_bodies=with_bodies)
        yield page.posts
        while page.next_cursor:
            page = self.page(size, page.next_cursor, with_bodies=with_bodies)
            yield page.posts

    def _first_ranker(self, search: planner.Search | None = None) -> Ranker:
        return self._get_ranker(search or self._start_plan(self.resolution.tree), self.now, None)

    def _get_ranker(self, search: planner.Search, now: datetime, basis: list[Any] | None) -> Ranker:
        """Rank once for all of this filter's pages, warnings and querysets."""
        if self._ranker:
            scope, ranked_at, ranker = self._ranker
            has_basis = ranker.basis.as_list() == basis if basis else not ranker.is_pinned
            if scope is self.scope and ranked_at == now and has_basis:
                return ranker
        self._ranker = self.scope, now, Ranker(search, basis)
        return self._ranker[2]

    def _start_plan(self, tree: Resolved, previous: Cursor | None = None) -> planner.Search:
        self.plan = []
        parts = tuple(conjuncts(tree))
        after = previous.position if previous else None
        state = planner.PlanState(self.plan)
        return planner.Search(self.guardian, parts, self.resolution.order, state, self.scope, after)

    def _slice_end(self) -> int | None:
        return None if self.limit is None else min(self.offset + self.limit, MAX_INTEGER)

    def _clean_scope(self, scope: Any) -> QuerySet[Post] | None:
        is_queryset = isinstance(scope, QuerySet | Manager)
        if scope is None or (is_queryset and issubclass(scope.model, Post)):
            return cast("QuerySet[Post] | None", scope)
        actual = f"one of {scope.model._meta.label}" if is_queryset else type(scope).__name__
        self._argument_errors.append(Problem(f"scope must be a queryset of postsfilter.Post, not {actual}.", "scope"))
        return Post.objects.none()

    def _clean_count(self, name: str, value: Any) -> int | None:
        if value is None or (isinstance(value, int) and 0 <= value <= MAX_INTEGER):
            return value
        self._argument_errors.append(Problem(f"{name} must be a whole number from 0 to {MAX_INTEGER:,}.", name))
        return None

    def _clean_timezone(self, zone: str | tzinfo | None) -> tzinfo:
        if isinstance(zone, tzinfo):
            return zone
        try:
            return ZoneInfo(zone) if zone else conf.time_zone()
        except (KeyError, ValueError, OSError, TypeError):
            message = f"{quote(str(zone))} is not a time zone. Write it as Europe/Paris or UTC."
            self._argument_errors.append(Problem(message, "timezone"))
            return ZoneInfo("UTC")
