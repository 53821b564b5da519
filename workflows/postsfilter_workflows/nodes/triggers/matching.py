"""The Starts matching trigger: a standing query.

Each poll works out which posts the new events and the clock can have affected, tests only those, and compares them
with the stored matches. A review compares every match, for what the log does not report, such as a group's members.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar, cast

from postsfilter.db import in_ids, time_limit
from postsfilter.language import parse
from postsfilter.models import AutomatedPost, Event, Post
from postsfilter.query import (
    DateBound,
    PostsFilter,
    Scope,
    Touched,
    affected,
    date_bounds,
    matches_in,
    searches_by_meaning,
    touched_by,
)
from postsfilter_workflows.nodes import Context, Json, Review, Watch, parameter
from postsfilter_workflows.nodes.collector import ItemFormat, ResultCollector
from postsfilter_workflows.nodes.post_list import MAX_CAP_MB
from postsfilter_workflows.nodes.triggers.posts import POLL_SECONDS, PostTrigger
from postsfilter_workflows.runtime import mirror
from postsfilter_workflows.runtime.matches import MatchStore, find_triggers

MAX_GATHERED = 5_000
_MIN_PAUSE, _MAX_PAUSE = timedelta(seconds=1), timedelta(minutes=1)
_REVIEW_SECONDS = 3_600
# A post is embedded a little after it is written, and no event says when.
_MEANING_REVIEW_SECONDS = 30
_REVIEWED_EVENTS = ("member.changed", "tag.changed", "category.changed")
_T = TypeVar("_T")


class StartsMatching(PostTrigger):
    """One item, `{"post": {…}}`, or one for each post that was gathered. What matches at publishing starts nothing."""

    cause = "match"

    fire_again: bool = parameter(False, "A post may start another run after it has stopped matching.", widget="fixed")
    once_per_topic: bool = parameter(False, "Only a topic's first match starts a run.", widget="fixed")
    gather: bool = parameter(False, "Gather matches into one run, in place of a run for each.", widget="fixed")
    gather_seconds: int = parameter(60, "How long it gathers, from the first match.", widget="fixed", ge=0, le=604_800)

    def review(self, review: Review) -> None:
        super().review(review)
        if any(directive.key == "max_results" for directive in parse(self.query or "").directives):
            review.error("query", "A standing query has no limit. Remove max_results:, or use a Limit node.")

    def start(self, watch: Watch) -> None:
        watch.state["awaits_forum"] = mirror.is_incomplete()
        watch.wake_at = watch.now + _MIN_PAUSE
        if not watch.state["awaits_forum"]:
            posts_filter = self.watched_filter(watch)
            watch.writes.append(lambda: MatchStore(watch.trigger).start_from(posts_filter, self.fire_again))
            watch.state |= {"bounds": _read_bounds(posts_filter), "fingerprint": _fingerprint(posts_filter)}
            watch.state["review_at"] = watch.now.timestamp() + _REVIEW_SECONDS

    def poll(self, watch: Watch) -> None:
        if any(event.type == "forum.imported" for event in watch.events):
            # A first or replacing import brings no news. Nor do the ids of what has fired mean the same after it.
            watch.writes.append(MatchStore(watch.trigger).clear)
            watch.state.update(awaits_forum=True, gathered=[])
        if watch.state["awaits_forum"]:
            self.start(watch)
            return
        posts_filter = self.watched_filter(watch)
        with time_limit(POLL_SECONDS):
            by_time = self._follow_clock(watch, posts_filter)
            unexplained = by_time | self._review_if_due(watch, posts_filter)
            scope = (
                affected(posts_filter.resolution.tree, _shared(watch, touched_by, tuple(watch.events))) | unexplained
            )
            new = self._settle(watch, posts_filter, scope) if scope else {}
        self._fire(watch, _find_chains(watch.events, new, unexplained))

    def _follow_clock(self, watch: Watch, posts_filter: PostsFilter) -> Scope:
        """Return what the relative dates have passed since the last poll, and wake when they will pass more."""
        tree, crossed, pause = posts_filter.resolution.tree, Scope(), _MAX_PAUSE
        # A saved filter may have gained or lost a date, and then a review follows.
        for bound, stored in zip(date_bounds(tree), watch.state["bounds"], strict=False):
            if bound.moment != (earlier := datetime.fromisoformat(stored)):
                crossed |= _shared(watch, DateBound.crossed_since, bound, earlier)
                left = _shared(watch, DateBound.time_to_next, bound)
                pause = pause if left is None else min(pause, left)
        watch.state["bounds"] = _read_bounds(posts_filter)
        watch.wake_at = watch.now + max(pause, _MIN_PAUSE)
        return affected(tree, Touched(crossed, Scope())) if crossed else crossed

    def _review_if_due(self, watch: Watch, posts_filter: PostsFilter) -> Scope:
        state, now, fingerprint = watch.state, watch.now.timestamp(), _fingerprint(posts_filter)
        has_changed = watch.has_gap or fingerprint != state["fingerprint"]
        if has_changed or any(event.type in _REVIEWED_EVENTS for event in watch.events):
            state.update(review_at=now, fingerprint=fingerprint)
        elif watch.events and searches_by_meaning(posts_filter.resolution.tree):
            state["review_at"] = min(state["review_at"], now + _MEANING_REVIEW_SECONDS)
        if not watch.is_due or state["review_at"] > now:
            _wake_by(watch, state["review_at"])
            return Scope()
        state["review_at"] = now + _REVIEW_SECONDS
        return Scope(frozenset(MatchStore(watch.trigger).find_differences(posts_filter)))

    def _settle(self, watch: Watch, posts_filter: PostsFilter, scope: Scope) -> dict[int, int]:
        """Return the topic of each post that is to start a run, oldest first."""
        matching = matches_in(posts_filter, scope)
        if not matching and watch.trigger.pk not in _shared(watch, find_triggers, scope):
            return {}
        store = MatchStore(watch.trigger)
        new = store.compare(scope, matching, self.fire_again, self.once_per_topic)
        if store.has_changes:
            watch.writes.append(store.save)
        return new

    def _fire(self, watch: Watch, chains: dict[int, list[int]]) -> None:
        if not self.gather:
            for post_id, chain in chains.items():
                watch.fire(post_id=post_id, chain=chain)
        gathered = watch.state.setdefault("gathered", [])
        if not gathered:
            watch.state["gather_until"] = watch.now.timestamp() + self.gather_seconds
        gathered += [[post_id, chain] for post_id, chain in chains.items() if self.gather and not watch.is_own(chain)]
        if gathered and watch.state["gather_until"] > watch.now.timestamp() and len(gathered) < MAX_GATHERED:
            _wake_by(watch, watch.state["gather_until"])
            return
        # Posts with different chains get runs of their own, so that one in a loop holds back no other.
        by_chain = defaultdict(list)
        for post_id, chain in watch.state.pop("gathered"):
            by_chain[tuple(chain)].append(post_id)
        del watch.state["gather_until"]
        for key, post_ids in by_chain.items():
            for start in range(0, len(post_ids), MAX_GATHERED):
                watch.fire({"post_ids": post_ids[start : start + MAX_GATHERED]}, chain=key)

    def run(self, context: Context) -> Iterator[Json]:
        if not (post_ids := (context.run.payload or {}).get("post_ids")):
            yield from super().run(context)
            return
        posts_filter = self.search(context, parse(self.query))
        posts_filter.scope = Post.objects.filter(in_ids("id", post_ids))
        collector = ResultCollector(context, MAX_CAP_MB * 2**20)
        with time_limit(context.seconds_left):
            collector.add(posts_filter, ItemFormat(lambda post, _: {"post": post}, {}), MAX_GATHERED)
        if not collector.truncation_reason and (gone := len(set(post_ids)) - len(collector.results)):
            context.warn(f"Of the gathered posts, {gone:,} no longer matched the query.")
        yield from collector.items()


def _shared(watch: Watch, function: Callable[..., _T], *arguments: Hashable) -> _T:
    """Call a function once for all the triggers that are polled together, and that pass the same arguments."""
    if (key := (function, *arguments)) not in watch.memo:
        watch.memo[key] = function(*arguments)
    return cast(_T, watch.memo[key])


def _wake_by(watch: Watch, timestamp: float) -> None:
    moment = datetime.fromtimestamp(timestamp, watch.timezone)
    watch.wake_at = min(watch.wake_at or moment, moment)


def _read_bounds(posts_filter: PostsFilter) -> list[str]:
    return [bound.moment.isoformat() for bound in date_bounds(posts_filter.resolution.tree)]


def _fingerprint(posts_filter: PostsFilter) -> str:
    """Changes with the actor's rights, and with any saved filter that the query may use."""
    guardian, uses_saved = posts_filter.guardian, "saved:" in str(posts_filter.query)
    saved = sorted(guardian.saved_filters().values_list("id", "revision")) if uses_saved else []
    return hashlib.sha256(repr((guardian.access.reading_rights(), saved)).encode()).hexdigest()


def _find_chains(events: Sequence[Event], new: dict[int, int], unexplained: Scope) -> dict[int, list[int]]:
    """For each new match, the workflows that led to it. Where a person's change may be the cause, there are none."""
    if not new:
        return {}
    # A workflow's own post stays its doing, whatever makes it match. Otherwise time alone could keep a loop going.
    made = dict(
        AutomatedPost.objects.filter(in_ids("post_id", new), chain__isnull=False).values_list("post_id", "chain")
    )
    by_post, by_topic = defaultdict(list), defaultdict(list)
    for event in events:
        by_post[event.post_id].append(event.chain or [])
        by_topic[event.topic_id].append(event.chain or [])

    def find(post_id: int, topic_id: int) -> list[int]:
        if post_id in unexplained.post_ids:
            return []
        causes = by_post.get(post_id) or by_topic.get(topic_id)
        if causes is None and topic_id not in unexplained.topic_ids:
            causes = [event.chain or [] for event in events]
        return min(causes or [[]], key=len)

    return {post_id: made.get(post_id) or find(post_id, topic_id) for post_id, topic_id in new.items()}
