"""The Event trigger. Events are unfiltered, so everything that an item takes from one passes the guardian here."""

from collections.abc import Iterator
from typing import Any

from postsfilter.changes import BUILT_IN_TYPES
from postsfilter.db import in_ids, time_limit
from postsfilter.extensions import registry
from postsfilter.language import closest_match, parse, quote
from postsfilter.models import Event, Post
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter, Scope, compile_tree, matches_in
from postsfilter.results import format_time
from postsfilter_workflows.nodes import Context, Json, Names, Review, Watch, parameter
from postsfilter_workflows.nodes.reading import record_and_serialize_post
from postsfilter_workflows.nodes.triggers.posts import POLL_SECONDS, PostTrigger
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts

_COPIED = ("type", "origin", "topic_id", "post_id", "subject_id")
_TEXTS = ("raw", "cooked", "title", "slug")
_DELETIONS = ("post.deleted", "topic.deleted")


class OnEvent(PostTrigger):
    """One item, `{"event": {…}, "post": {…}}`. For a topic's event, the post is the topic's first match. It is null
    if the event has none, or has deleted it.
    """

    events: Names = parameter(..., "The types of event.", widget="fixed", min_length=1)
    query: str = parameter("", "The event's post must match this or, for a topic, one of its posts.", widget="query")
    include_actor: bool = parameter(False, "Also give who made the change, which only staff may read.", widget="fixed")

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> Json:
        schema = super().model_json_schema(*args, **kwargs)
        schema["properties"]["events"]["options"] = list(registry.event_types)
        return schema

    def review(self, review: Review) -> None:
        super().review(review)
        if review.errors:
            return
        guardian = Guardian.for_username(self.actor_name()).snapshot()
        if self.include_actor and not guardian.is_staff:
            review.error("include_actor", f"This needs staff, and {guardian} is not. Set actor_username to system.")
        for name in self.events:
            if name not in registry.event_types:
                review.error("events", f"There is no event {quote(name)}.", closest_match(name, registry.event_types))
            elif not _may_know_of(name, guardian):
                review.error("events", f"{guardian} may not know of {name}. Set actor_username to system.")
            elif self.query.strip() and name in BUILT_IN_TYPES and not name.startswith(("post.", "topic.")):
                review.error("query", f"{name} is about no post, so no query can narrow it. Give it its own trigger.")

    def poll(self, watch: Watch) -> None:
        if not (events := [event for event in watch.events if event.type in self.events]):
            return
        posts_filter = self.watched_filter(watch)
        with time_limit(POLL_SECONDS):
            for event in events:
                if self._find_subject(event, posts_filter) is not False and _read_values(event, posts_filter.guardian):
                    fields = {name: getattr(event, name) for name in (*_COPIED, "actor", "before", "after")}
                    watch.fire(fields | {"at": format_time(event.created_at)}, chain=event.chain)

    def _find_subject(self, event: Event, posts_filter: PostsFilter) -> Post | bool:
        """The matching post. For an event that has none, True. False if the event is not for this trigger."""
        guardian = posts_filter.guardian
        if not _may_know_of(event.type, guardian):
            return False
        if event.topic_id is None and event.post_id is None:
            is_excluded = event.type == "category.changed" and event.subject_id not in guardian.categories().by_id
            return guardian.is_admin and not is_excluded and not self.query.strip()
        scope = Scope(post_ids=_as_set(event.post_id)) or Scope(topic_ids=_as_set(event.topic_id))
        if event.type in _DELETIONS:
            posts = guardian.deleted_posts().filter(compile_tree(posts_filter.resolution.tree), scope.as_q())
        else:
            posts = guardian.posts().filter(in_ids("id", matches_in(posts_filter, scope)))
        return posts.order_by("number").first() or False

    def run(self, context: Context) -> Iterator[Json]:
        if (payload := context.run.payload) is None:
            context.warn("No event started this run, so the event's values are empty.")
            for item in super().run(context):
                ids = {"topic_id": item["post"]["topic_id"], "post_id": item["post"]["id"], "subject_id": None}
                example = {"type": self.events[0], "origin": "local", **ids, "at": format_time(context.now)}
                yield {"event": example | {"actor": None, "before": {}, "after": {}}} | item
            return
        event = Event(**{name: value for name, value in payload.items() if name != "at"})
        posts_filter = self.search(context, parse(self.query))
        guardian = posts_filter.guardian
        with time_limit(context.seconds_left):
            subject, values = self._find_subject(event, posts_filter), _read_values(event, guardian)
        if subject is False or values is None:
            context.warn("The event's post no longer matches the query.")
            return
        before, after, sources = values
        shows_actor = self.include_actor and guardian.is_staff
        context.record_sources(sources | ({audience.HISTORY} if shows_actor else set()))
        described = {name: payload[name] for name in (*_COPIED, "at")} | {"before": before, "after": after}
        described["actor"] = (event.actor or None) if shows_actor else None
        yield {"event": described, "post": _read_post(context, event, subject, posts_filter)}


def _as_set(row_id: int | None) -> frozenset[int]:
    return frozenset() if row_id is None else frozenset([row_id])


def _read_post(context: Context, event: Event, subject: Post | bool, posts_filter: PostsFilter) -> Json | None:
    if not isinstance(subject, Post):
        context.record_sources([audience.ADMINISTRATION])
        return None
    context.record_sources(sources_of_other_posts(posts_filter, {subject.topic_id}))
    if event.type not in _DELETIONS:
        return record_and_serialize_post(context, subject, posts_filter.guardian)
    # That a deleted post matches a query tells of its text.
    context.record_sources(
        audience.sources_of_post(subject) | ({audience.HISTORY} if str(posts_filter.query) else set())
    )
    return None


def _may_know_of(event_type: str, guardian: Guardian) -> bool:
    """A plugin's event that shows in no post, such as an assignment, is for staff."""
    if event_type in BUILT_IN_TYPES:
        return guardian.is_admin or event_type.startswith(("post.", "topic."))
    return guardian.is_staff or (event_type in registry.event_types and registry.event_types[event_type].changes_posts)


def _read_values(event: Event, guardian: Guardian) -> tuple[Json, Json, set[audience.Source]] | None:
    """The values before and after that the actor may read, and their sources. None if they could notice no change."""
    sources: set[audience.Source] = set()

    def read(values: Json) -> Json:
        private = {name for name in values if event.type not in BUILT_IN_TYPES or name in _TEXTS}
        if event.type == "topic.created":
            private = set()
            values = {name: value for name, value in values.items() if name not in _TEXTS}
        if private and guardian.is_staff:
            sources.add(audience.HISTORY)
        shown = {name: value for name, value in values.items() if guardian.is_staff or name not in private}
        if event.type not in BUILT_IN_TYPES:
            return shown
        if "category_id" in shown:
            row = guardian.categories().by_id.get(shown["category_id"])
            shown |= {"category_id": row and row.id, "category_name": row and row.name}
            sources.update([("category", row.id)] if row else ())
        if "tag_ids" in shown:
            tags = dict(guardian.readable_tags().filter(in_ids("id", shown["tag_ids"])).values_list("id", "name"))
            shown |= {"tag_ids": sorted(tags), "tags": sorted(tags.values())}
            sources.update(("tag", tag_id) for tag_id in tags)
        if "topic_id" in shown:
            topic = guardian.topics().filter(pk=shown["topic_id"]).first()
            shown["topic_id"] = topic and topic.pk
            sources.update(audience.sources_of_topic(topic) if topic else ())
        # It could tell of a whisper. The post has this number where the actor may know it.
        shown.pop("reply_to", None)
        return shown

    before, after = read(event.before), read(event.after)
    return None if event.type in ("topic.tagged", "topic.untagged") and before == after else (before, after, sources)
