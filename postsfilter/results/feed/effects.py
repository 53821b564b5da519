"""What an event means to one actor: which posts they must store again, and which they must remove.

A post is upserted if the write changed it in a way that the actor could see, and they still see it. It is removed if
the write took it out of their sight, and it has not come back. So a post that they never saw is never named, and a
change that they could not see yields nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

from django.db.models import Q, QuerySet

from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import in_ids
from postsfilter.models import Event, Post, Topic, TopicTag
from postsfilter.permissions.evaluation import as_predicate
from postsfilter.permissions.guardian import Guardian
from postsfilter.results.feed.history import History, Row

Action = Literal["upsert", "remove"]

_POSTS_PER_QUERY = 200
# These columns decide who sees a post, and do not show in it.
_AUDIENCE_COLUMNS = {"deleted", "listed", "kind"}
_is_counted = as_predicate(Post, COUNTED_POSTS)


class Visibility(NamedTuple):
    """Whether the actor, with their present rights, sees something just before and just after a write, and now."""

    before: bool
    after: bool
    now: bool


class Effects:
    """The effects of some consecutive events. Their history is loaded together."""

    def __init__(self, guardian: Guardian, events: list[Event]) -> None:
        self._guardian, self._access = guardian, guardian.access
        self._passes_post_rule = as_predicate(Post, self._access.post_rule())
        self._passes_topic_rule = as_predicate(Topic, self._access.topic_rule())
        self._history = History(events[0])
        self._history.topics.load(event.topic_id for event in events if event.topic_id is not None)
        self._history.load_posts([event.post_id for event in events if event.post_id is not None])
        self._parent_ids = self._find_parents(events)
        self._reply_ids = self._find_replies(events)
        self._history.load_posts([*self._parent_ids.values(), *chain.from_iterable(self._reply_ids.values())])

    def of(self, event: Event, after_id: int) -> Iterator[tuple[int, Action | None]]:
        """Yield the ids above `after_id` of the posts in the event's scope, in order, each with its action if any."""
        if event.post_id is not None:
            related_ids = {self._parent_ids[key] for key in self._recounted(event) if key in self._parent_ids}
            related_ids.update(pk for key in self._shown_or_withheld(event) for pk in self._reply_ids.get(key, ()))
            for post_id in sorted(post_id for post_id in {event.post_id, *related_ids} if post_id > after_id):
                yield post_id, self._action(post_id, event, post_id in related_ids or _shows_in_posts(event))
        elif (scope := self._scope(event)) is not None:
            for ids in id_batches(scope, after_id):
                self._history.load_posts(ids)
                for post_id in ids:
                    yield post_id, self._action(post_id, event, _shows_in_posts(event))

    def _action(self, post_id: int, event: Event, is_changed: bool) -> Action | None:
        states = self._history.posts.around(post_id, event)
        is_topics_event = event.post_id is None and event.topic_id is not None
        if is_topics_event and event.topic_id not in [post["topic_id"] for post in states[:2] if post]:
            return None
        seen = Visibility._make(
            post is not None and self._passes_post_rule(post) and self._sees_topic(post["topic_id"], event)[moment]
            for moment, post in enumerate(states)
        )
        if seen.now:
            return "upsert" if seen.after and (is_changed or not seen.before) else None
        return "remove" if seen.before and not seen.after else None

    def _sees_topic(self, topic_id: int, event: Event) -> Visibility:
        states = self._history.topics.around(topic_id, event)
        return Visibility._make(topic is not None and self._passes_topic_rule(topic) for topic in states)

    def _scope(self, event: Event) -> QuerySet[Post] | None:
        """The posts that an event of a topic, member, category or tag may affect. None if it can affect none."""
        if event.topic_id is not None:
            if not self._affects_topic(event.topic_id, event):
                return None
            moved_out = self._history.posts_moved_from(event.topic_id)
            return Post.objects.filter(Q(topic_id=event.topic_id) | in_ids("id", moved_out))
        if event.subject_id is None:
            return None
        visible = self._guardian.posts()
        if event.type == "member.changed" and "username" in event.before:
            return visible.filter(author_id=event.subject_id)
        # A host's URL for a post may hold its category's slug.
        if event.type == "category.changed" and event.before.keys() & {"name", "slug"}:
            return visible.filter(topic__category_id=event.subject_id)
        if event.type == "tag.changed" and len(set(self._tag_views(event.subject_id, event))) > 1:
            tagged = TopicTag.objects.filter(tag_id=event.subject_id).values("topic_id")
            untagged = self._history.topics_that_lost(event.subject_id)
            return visible.filter(Q(topic_id__in=tagged) | in_ids("topic_id", untagged))
        return None

    def _affects_topic(self, topic_id: int, event: Event) -> bool:
        seen = self._sees_topic(topic_id, event)
        if not (seen.before or seen.after):
            return False
        if event.type in ("topic.tagged", "topic.untagged"):
            old, new = set(event.before["tag_ids"]), set(event.after["tag_ids"])
            self._history.tags.load(old ^ new)
            return any(self._tag_views(tag_id, event)[0 if tag_id in old else 1] for tag_id in old ^ new)
        return seen.before != seen.after or _shows_in_posts(event)

    def _tag_views(self, tag_id: int, event: Event) -> tuple[object, object]:
        """What the actor reads of a tag just before and just after the write. None means nothing."""

        def view(tag: Row | None) -> object:
            # A tag whose row was removed without an event may well have been readable.
            if tag is None:
                return "removed"
            if tag["deleted"] or not self._access.is_admin_or_in_groups(tag["readers"]):
                return None
            # Becoming public is always a change, as the actor may have joined its readers only after the cursor.
            return tag["name"], tag["readers"] is None

        states = self._history.tags.around(tag_id, event)
        return view(states.before), view(states.after)

    def _recounted(self, event: Event) -> set[tuple[int, int]]:
        """The topic and number of each post whose `reply_count` the write changed through this event's post."""
        if event.post_id is None:
            return set()
        old, new = (_counted_towards(post) for post in self._history.posts.around(event.post_id, event)[:2])
        return old ^ new

    def _find_parents(self, events: list[Event]) -> dict[tuple[int, int], int]:
        """A post that has since lost its number need not be found, because that later event upserts it."""
        keys = {key for event in events for key in self._recounted(event)}
        posts = Post.objects.filter(
            in_ids("topic_id", {topic_id for topic_id, _ in keys}), in_ids("number", {number for _, number in keys})
        )
        rows = posts.values_list("topic_id", "number", "id")
        return {(topic_id, number): post_id for topic_id, number, post_id in rows if (topic_id, number) in keys}

    def _shown_or_withheld(self, event: Event) -> set[tuple[int, int]]:
        """The topic and number at which the write made this event's post appear or vanish for the actor."""
        if event.post_id is None:
            return set()
        old, new = (
            {(post["topic_id"], post["number"])} if post and self._passes_post_rule(post) else set()
            for post in self._history.posts.around(event.post_id, event)[:2]
        )
        return old ^ new

    def _find_replies(self, events: list[Event]) -> dict[tuple[int, int], list[int]]:
        """The replies to each such place. Their `reply_to_post_number` shows only while the actor sees a post there."""
        keys = {key for event in events for key in self._shown_or_withheld(event)}
        replies = Post.objects.filter(
            in_ids("topic_id", {topic_id for topic_id, _ in keys}),
            in_ids("reply_to", {number for _, number in keys}),
            reply_to__isnull=False,
        )
        reply_ids = defaultdict(list)
        for topic_id, number, post_id in replies.values_list("topic_id", "reply_to", "id"):
            if number is not None and (topic_id, number) in keys:
                reply_ids[topic_id, number].append(post_id)
        return reply_ids


def id_batches(posts: QuerySet[Post], after_id: int) -> Iterator[list[int]]:
    while ids := list(posts.filter(id__gt=after_id).order_by("id").values_list("id", flat=True)[:_POSTS_PER_QUERY]):
        yield ids
        if len(ids) < _POSTS_PER_QUERY:
            return
        after_id = ids[-1]


def _shows_in_posts(event: Event) -> bool:
    """Whether the event changes a post for someone who sees it both before and after. A tag's is checked by name."""
    return event.subject_id is not None or not event.before or not _AUDIENCE_COLUMNS.issuperset(event.before)


def _counted_towards(post: Row | None) -> set[tuple[int, int]]:
    if post is None or post["reply_to"] is None or post["number"] <= 1 or not _is_counted(post):
        return set()
    return {(post["topic_id"], post["reply_to"])}
