"""Choosing the candidates, scoring them, and paging through them and the other matches."""

import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import F, Func, IntegerField, Q
from django.utils.functional import cached_property

from postsfilter.db.batches import batched
from postsfilter.db.expressions import in_ids
from postsfilter.db.internals import SQLCompiler
from postsfilter.extensions.conditions import HasText, OnPost
from postsfilter.extensions.orders import LATEST
from postsfilter.language import InvalidFilter, Problem
from postsfilter.models import Post
from postsfilter.query import planner
from postsfilter.query.compiler import Junction, Literal, Resolved, negate
from postsfilter.query.planner import fetch, thresholds
from postsfilter.query.ranking import limits, statistics
from postsfilter.query.ranking.basis import Basis
from postsfilter.query.ranking.signals import find_signals
from postsfilter.text import bm25, labels
from postsfilter.text import search as text
from postsfilter.text.analyser import Keyword

KEYWORD_SHARE, MEANING_SHARE = 0.3, 0.7
_SCORE_SCALE = 10**6

# A candidate's position is its score and id. Any other match has its position in the order `latest`.
Position = list[Any]


class Ranker:
    """Ranks one search's matches. Without `pinned`, a cursor's `Basis`, it makes its own."""

    def __init__(self, search: planner.Search, pinned: list[Any] | None = None) -> None:
        self._search = replace(search, order=LATEST, after=None, with_bodies=True)
        self._keywords, self._meanings, _ = find_signals(Junction(True, search.parts))
        self._counter = bm25.KeywordCounter(self._keywords, search.guardian.access.forum.index_language)
        self._counts: dict[int, bm25.Counts] = {}
        checksum = zlib.crc32(repr([self._keywords, len(self._meanings)]).encode())
        if pinned is None:
            self.basis = Basis(checksum)
            self._choose_candidates()
        elif pinned[:1] == [checksum]:
            self.basis = Basis(*pinned)
        else:
            raise InvalidFilter([Problem("The query has changed since this cursor. Start again from the first page.")])
        self.is_pinned = pinned is not None
        # Scoring completes a new basis.
        if not self.is_pinned:
            _ = self._ranked

    @property
    def ranked_ids(self) -> list[int]:
        return [-negated_id for _, negated_id in self._ranked]

    @cached_property
    def has_unranked(self) -> bool:
        return bool(self._load_unranked(None, 0, 1, with_bodies=False))

    def position(self, post: Post) -> Position:
        scores = (-score for score, negated_id in self._ranked if negated_id == -post.pk)
        return next(([score, post.pk] for score in scores), LATEST.position(post))

    def up_to(self, position: Position) -> Q:
        """The matches at the position or before it."""
        if isinstance(position[0], datetime):
            return in_ids("id", self.ranked_ids) | LATEST.up_to(position)
        return in_ids("id", self.ranked_ids[: bisect_right(self._ranked, (-position[0], -position[1]))])

    def page(self, after: Position | None, offset: int, limit: int, with_bodies: bool) -> list[tuple[Post, Position]]:
        found: list[tuple[Post, Position]] = []
        if after is None or not isinstance(after[0], datetime):
            start = offset if after is None else bisect_right(self._ranked, (-after[0], -after[1]))
            offset, after = max(start - len(self._ranked), 0), None
            search = replace(self._search, with_bodies=with_bodies)
            # Loading checks each post again, and may find that one has since been hidden or changed.
            while len(found) < limit and (keys := self._ranked[start : start + limit - len(found)]):
                posts = fetch.load_by_ids(search, [-negated_id for _, negated_id in keys])
                found += [(posts[-pk], [-score, -pk]) for score, pk in keys if -pk in posts]
                start += len(keys)
        others = self._load_unranked(after, offset, limit - len(found), with_bodies)
        return found + [(post, LATEST.position(post)) for post in others]

    def _choose_candidates(self) -> None:
        basis = self.basis
        found = statistics.gather(self._search, self._keywords, self._counter)
        basis.weights = [round(bm25.inverse_frequency(found.posts, each), 3) for each in found.frequencies]
        basis.average_length = round(found.average_length, 1)
        if found.posts <= limits.SMALL_FORUM:
            self._add_texts(fetch.list_texts(self._search))
            return
        basis.newest_boundary = self._add_newest((), limits.NEWEST)
        if basis.newest_boundary is None:
            return
        post_ids: set[int] = set()
        common = []
        for number in sorted(range(len(self._keywords)), key=found.frequencies.__getitem__):
            if number in found.rare and len(post_ids.union(found.rare[number])) <= limits.WITH_RARE_KEYWORDS:
                post_ids.update(found.rare[number])
                basis.rare_keywords |= 1 << number
            else:
                common.append(number)
        # Take the rarest of the others, until few posts would have them all if they were independent.
        expected = float(found.posts)
        for number in common:
            if expected > limits.WITH_COMMON_KEYWORDS or basis.common_keywords.bit_count() < 2:
                basis.common_keywords |= 1 << number
                expected *= found.frequencies[number] / found.posts
        if common:
            basis.common_boundary = self._add_newest(self._common_parts(), limits.WITH_COMMON_KEYWORDS)
        self._add_by_ids(post_ids)
        self._add_closest()

    def _add_closest(self) -> None:
        close_ids = {pk for each in self._meanings for pk in each.closeness}
        matches = [pk for ids in _in_batches(close_ids) for pk in fetch.list_ids(self._search, in_ids("id", ids))]
        values = sorted(map(self._matched_closeness, matches), reverse=True)
        if len(values) > limits.CLOSEST:
            self.basis.min_closeness = values[limits.CLOSEST - 1]
        self._add_by_ids(self._closest_ids())

    def _find_pinned_candidates(self) -> None:
        basis = self.basis
        self._add_up_to((), basis.newest_boundary)
        if basis.newest_boundary is None:
            return
        if basis.common_keywords:
            self._add_up_to(self._common_parts(), basis.common_boundary)
        if rare := self._rare_phrases():
            self._add_texts(fetch.list_texts(self._search, text.candidates((rare,))))
        self._add_by_ids(self._closest_ids())

    @cached_property
    def _ranked(self) -> list[tuple[int, int]]:
        """The candidates' negated scores and ids, sorted."""
        basis = self.basis
        if self.is_pinned:
            self._find_pinned_candidates()
        scores = {pk: bm25.score(counts, basis.weights, basis.average_length) for pk, counts in self._counts.items()}
        if not self.is_pinned:
            basis.best_score = round(max(scores.values(), default=0), 4)
        if self._meanings:
            measured = [each.measure(list(scores)) for each in self._meanings]
            for pk, score in scores.items():
                closeness = max(each.get(pk, 0) for each in measured)
                scores[pk] = KEYWORD_SHARE * score / (basis.best_score or 1) + MEANING_SHARE * closeness
        self._search.log("ranked", f"scored {len(scores):,} posts")
        return sorted((-round(score * _SCORE_SCALE), -pk) for pk, score in scores.items())

    def _load_unranked(self, after: Position | None, offset: int, limit: int, with_bodies: bool) -> list[Post]:
        basis = self.basis
        if basis.newest_boundary is None or not limit:
            return []
        candidates: list[Resolved] = []
        if rare := self._rare_phrases():
            candidates.append(Literal(HasText(rare)))
        if basis.common_keywords:
            is_new = [Literal(OnPost(LATEST.up_to(basis.common_boundary)))] if basis.common_boundary else []
            candidates.append(Junction(True, (*self._common_parts(), *is_new)))
        if closest_ids := self._closest_ids():
            candidates.append(Literal(OnPost(in_ids("id", closest_ids))))
        parts = (*self._search.parts, *map(negate, candidates))
        search = replace(self._search, parts=parts, after=after or basis.newest_boundary, with_bodies=with_bodies)
        return planner.page(search, offset, limit)

    def _keywords_in(self, bits: int) -> list[Keyword]:
        return [keyword for number, keyword in enumerate(self._keywords) if bits >> number & 1]

    def _rare_phrases(self) -> Keyword:
        return tuple(phrase for keyword in self._keywords_in(self.basis.rare_keywords) for phrase in keyword)

    def _common_parts(self) -> tuple[Resolved, ...]:
        """A common keyword that has no other to go with must be in the title."""
        keywords = self._keywords_in(self.basis.common_keywords)
        if len(keywords) == 1:
            keywords = [tuple(map(labels.title_phrase, keywords[0]))]
        return tuple(Literal(HasText(keyword)) for keyword in keywords)

    def _matched_closeness(self, post_id: int) -> float:
        return max(each.closeness.get(post_id, -1) for each in self._meanings)

    def _closest_ids(self) -> set[int]:
        minimum = self.basis.min_closeness
        return {pk for each in self._meanings for pk, closeness in each.closeness.items() if closeness >= minimum}

    def _add_newest(self, parts: tuple[Resolved, ...], count: int) -> Position | None:
        """Add the newest matches that also pass the parts. If there are more, return the last one's position."""
        posts = planner.page(replace(self._search, parts=(*parts, *self._search.parts)), 0, count + 1)
        self._add_texts(map(fetch.text_of, posts[:count]))
        return LATEST.position(posts[count - 1]) if len(posts) > count else None

    def _add_up_to(self, parts: tuple[Resolved, ...], boundary: Position | None) -> None:
        search = replace(self._search, parts=(*parts, *self._search.parts), up_to=boundary)
        size = fetch.with_spares(limits.NEWEST)
        while True:
            posts = planner.page(search, 0, size)
            self._add_texts(map(fetch.text_of, posts))
            if len(posts) < size:
                return
            search, size = replace(search, after=LATEST.position(posts[-1])), thresholds.MAX_BATCH_POSTS

    def _add_by_ids(self, post_ids: set[int]) -> None:
        for ids in _in_batches(post_ids - self._counts.keys()):
            self._add_texts(fetch.list_texts(self._search, in_ids("id", ids)))

    def _add_texts(self, texts: Iterable[tuple[int, str, str]]) -> None:
        for post_id, title, body in texts:
            if post_id not in self._counts:
                self._counts[post_id] = self._counter.count(title, body)


def _in_batches(post_ids: set[int]) -> Iterable[list[int]]:
    return batched(sorted(post_ids), thresholds.MAX_BATCH_POSTS)


class RankOf(Func):
    """A sort key that puts the ranked posts first, in order. It ranks only if a statement really sorts by it."""

    output_field = IntegerField()

    def __init__(self, get_ranked_ids: Callable[[], list[int]]) -> None:
        super().__init__(F("pk"))
        self.get_ranked_ids = get_ranked_ids

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        post_ids = self.get_ranked_ids()
        listed = f",{','.join(map(str, post_ids))},"
        key = compiler.compile(self.get_source_expressions()[0])[0]
        # The place of an id in that text rises with its rank.
        place = "strpos" if connection.vendor == "postgresql" else "instr"
        test = f"{key} IN ({listed.strip(',') or 'NULL'})"
        return f"CASE WHEN {test} THEN {place}('{listed}', ',' || {key} || ',') ELSE {len(listed)} END", []
