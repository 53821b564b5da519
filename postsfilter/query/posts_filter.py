"""`PostsFilter`: a query, an actor and a time, and the posts that follow from them."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Any, cast
from zoneinfo import ZoneInfo

from django.db.models import Manager, QuerySet
from django.utils.timezone import now as current_time

from postsfilter import conf
from postsfilter.db.batches import BATCH_SIZE
from postsfilter.extensions.registry import registry
from postsfilter.language import InvalidFilter, Problem, Query, parse
from postsfilter.language.limits import MAX_INTEGER
from postsfilter.language.problems import quote
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query import planner
from postsfilter.query.compiler import compile_tree, conjuncts
from postsfilter.query.cursors import Cursor
from postsfilter.query.options import option_info
from postsfilter.query.resolver import Resolution, resolve

MAX_PAGE_SIZE = 10_000


@dataclass(frozen=True)
class Page:
    posts: list[Post]
    next_cursor: str | None


class PostsFilter:
    """The posts that match a query and that the guardian may see. Constructing one never raises.

    It reads the actor's permissions once, at first use: make a new one for each request.
    """

    option_info = staticmethod(option_info)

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
        self._typed_characters = len(query) if isinstance(query, str) else 0
        self.query = self._read_query(query)
        self._given_guardian = guardian if isinstance(guardian, Guardian) else Guardian(guardian)
        self.guardian = self._given_guardian.snapshot()
        self.scope = self._read_scope(scope)
        self._limit = self._read_count("limit", limit)
        self.offset = self._read_count("offset", offset) or 0
        self.timezone = self._read_zone(timezone)
        if not isinstance(now, datetime | None):
            self._argument_errors.append(Problem("now must be a datetime.", "now"))
            now = None
        self._given_now = now
        now = now or current_time()
        self.now = now if now.tzinfo else now.replace(tzinfo=self.timezone)
        # The steps that the planner took for the latest page or count.
        self.plan: list[planner.Step] = []

    @cached_property
    def resolution(self) -> Resolution:
        return resolve(self.query, self.guardian, self.now, self.timezone, self._typed_characters)

    @property
    def errors(self) -> list[Problem]:
        return self._argument_errors + self.resolution.errors

    @property
    def warnings(self) -> list[Problem]:
        return self.resolution.warnings

    @property
    def invalid_filters(self) -> list[str]:
        return [error.fragment for error in self.errors]

    @property
    def limit(self) -> int | None:
        """The smallest of the caller's limit and the query's."""
        limits = [limit for limit in (self._limit, self.resolution.max_results) if limit is not None]
        return min(limits, default=None)

    def filter_from_query_string(self, query: str | Query | None) -> QuerySet[Post]:
        """Take this query in place of the current one, and search."""
        self._typed_characters = len(query) if isinstance(query, str) else 0
        self.query = self._read_query(query)
        self.guardian = self._given_guardian.snapshot()
        self.now = self.now if self._given_now else current_time()
        self.__dict__.pop("resolution", None)
        return self.search()

    def copy_with(self, *, limit: int | None = None, order: str | None = None) -> "PostsFilter":
        """The same matches, read as the same moment, under this limit and no offset. Nothing is resolved again."""
        other = copy.copy(self)
        other._limit, other.offset = limit, 0
        other.resolution = replace(self.resolution, order=registry.orders[order]) if order else self.resolution
        return other

    def search(self) -> QuerySet[Post]:
        """Lazy and ordered. It is never sliced, so it can be filtered further."""
        self._refuse_errors(self.resolution)
        visible = self.guardian.posts(self.scope)
        matches = visible.filter(compile_tree(self.resolution.tree)).order_by(*self.resolution.order.order_by)
        if self.limit is None and not self.offset:
            return matches
        end = None if self.limit is None else min(self.offset + self.limit, MAX_INTEGER)
        chosen = matches.values("pk")[self.offset : end]
        return self.guardian.posts(self.scope).filter(pk__in=chosen).order_by(*self.resolution.order.order_by)

    def count(self) -> int:
        self._refuse_errors(self.resolution)
        most = None if self.limit is None else min(self.offset + self.limit, MAX_INTEGER)
        return max(planner.count(self._planned(self.resolution), most) - self.offset, 0)

    def page(self, size: int = 50, cursor: str | None = None, *, with_bodies: bool = True) -> Page:
        """A page of `search()`. A post written between two pages causes no repeat and no gap."""
        self._refuse_errors(self.resolution)
        if not isinstance(size, int) or not 1 <= size <= MAX_PAGE_SIZE:
            raise InvalidFilter([Problem(f"A page holds from 1 to {MAX_PAGE_SIZE:,} posts.", f"size={size}")])
        previous = Cursor.read(str(cursor), str(self.query)) if cursor else None
        now, resolution = self.now, self.resolution
        if previous and previous.now != now:
            now = previous.now
            as_then = resolve(self.query, self.guardian, now, self.timezone, self._typed_characters)
            resolution = replace(as_then, order=resolution.order)
        self._refuse_errors(resolution)
        start, given = (0, previous.posts_given) if previous else (self.offset, 0)
        # One post more than the page shows whether another page follows.
        wanted = size + 1 if self.limit is None else min(size + 1, max(self.limit - given, 0))
        posts = planner.page(replace(self._planned(resolution, previous), with_bodies=with_bodies), start, wanted)
        if len(posts) <= size:
            return Page(posts, None)
        following = Cursor(resolution.order.position(posts[size - 1]), given + size, now)
        return Page(posts[:size], following.sign(str(self.query)))

    def pages(self, size: int = BATCH_SIZE, *, with_bodies: bool = True) -> Iterator[list[Post]]:
        """Every match, a page at a time, in flat memory."""
        page = self.page(size, with_bodies=with_bodies)
        yield page.posts
        while page.next_cursor:
            page = self.page(size, page.next_cursor, with_bodies=with_bodies)
            yield page.posts

    def _planned(self, resolution: Resolution, previous: Cursor | None = None) -> planner.Search:
        self.plan = []
        parts, after = tuple(conjuncts(resolution.tree)), previous.position if previous else None
        return planner.Search(self.guardian, parts, resolution.order, planner.PlanState(self.plan), self.scope, after)

    def _refuse_errors(self, resolution: Resolution) -> None:
        if errors := self._argument_errors + resolution.errors:
            raise InvalidFilter(errors)

    @staticmethod
    def _read_query(query: Any) -> Query:
        if query is None or isinstance(query, str):
            return parse(query or "")
        if isinstance(query, Query):
            return query
        return Query(problems=(Problem(f"A query is text or a Query, not {type(query).__name__}."),))

    def _read_scope(self, scope: Any) -> QuerySet[Post] | None:
        is_queryset = isinstance(scope, QuerySet | Manager)
        if scope is None or (is_queryset and issubclass(scope.model, Post)):
            return cast("QuerySet[Post] | None", scope)
        given = f"one of {scope.model._meta.label}" if is_queryset else type(scope).__name__
        self._argument_errors.append(Problem(f"scope must be a queryset of postsfilter.Post, not {given}.", "scope"))
        return Post.objects.none()

    def _read_count(self, name: str, value: Any) -> int | None:
        if value is None or (isinstance(value, int) and 0 <= value <= MAX_INTEGER):
            return value
        self._argument_errors.append(Problem(f"{name} must be a whole number from 0 to {MAX_INTEGER:,}.", name))
        return None

    def _read_zone(self, zone: str | tzinfo | None) -> tzinfo:
        if isinstance(zone, tzinfo):
            return zone
        try:
            return ZoneInfo(zone) if zone else conf.time_zone()
        except (KeyError, ValueError, OSError, TypeError):
            message = f"{quote(str(zone))} is not a time zone. Write it as Europe/Paris or UTC."
            self._argument_errors.append(Problem(message, "timezone"))
            return ZoneInfo("UTC")
