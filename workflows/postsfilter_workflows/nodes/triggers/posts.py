"""What the triggers with a query share, and the Post created trigger."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from django.db import InterfaceError, OperationalError

from postsfilter.db import in_ids, time_limit
from postsfilter.discourse import is_connected
from postsfilter.language import Query, parse
from postsfilter.models import FIRST_LOCAL_ID, AutomatedPost, Event, Post
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter, Scope, matches_in
from postsfilter_workflows.nodes import Context, Json, Review, TriggerOperation, Watch, parameter
from postsfilter_workflows.nodes.reading import ReadOperation, raise_for_mistakes, record_and_serialize_post
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts

# How long the queries of one poll may take.
POLL_SECONDS = 60


class PostTrigger(ReadOperation, TriggerOperation):
    """A run that is started by hand takes a post that matches the query."""

    runs_for_each = "input"
    follows_log = True

    query: str = parameter("", "Only posts that match this start a run.", widget="query")

    def queries(self) -> dict[str, Query]:
        return {"query": parse(self.query or "")}

    def review(self, review: Review) -> None:
        for name in (name for name, value in review.node.parameters.items() if "{{" in str(value)):
            review.error(name, "A trigger comes first, so it takes no expression.")
        super().review(review)

    def watched_filter(self, watch: Watch) -> PostsFilter:
        guardian = watch.guardian(self.actor_name())
        posts_filter = PostsFilter(self.query, guardian, now=watch.now, timezone=watch.timezone)
        raise_for_mistakes(posts_filter)
        return posts_filter

    def find_post(self, timezone: tzinfo | str, post_id: int | None = None, now: datetime | None = None) -> Post | None:
        """The post that a run would take: the one with this id if it matches, or without an id the first match."""
        posts_filter = PostsFilter(self.query, Guardian.for_username(self.actor_name()), now=now, timezone=timezone)
        with time_limit():
            return _first_match(posts_filter, post_id)

    def run(self, context: Context) -> Iterator[Json]:
        post_id = context.run.post_id
        posts_filter = self.search(context, parse(self.query))
        with time_limit(context.seconds_left):
            post = _first_match(posts_filter, post_id)
        if post is None:
            context.warn("No post matches the query." if post_id is None else "The post no longer matches the query.")
            return
        if post_id is None:
            context.warn("No new post started this run, so it takes the first that matches.")
        context.record_sources(sources_of_other_posts(posts_filter, {post.topic_id}))
        yield {"post": record_and_serialize_post(context, post, posts_filter.guardian)}


def _first_match(posts_filter: PostsFilter, post_id: int | None) -> Post | None:
    posts_filter.scope = None if post_id is None else Post.objects.filter(pk=post_id)
    return next(iter(posts_filter.page(1).posts), None)


class PostCreated(PostTrigger):
    cause = "post"

    include_imported: bool = parameter(False, "New posts of later imports start runs too.", widget="fixed")

    @classmethod
    def initial_parameters(cls) -> Json:
        return {"include_imported": True} if is_connected() else {}

    def review(self, review: Review) -> None:
        if not self.include_imported and is_connected():
            review.note("include_imported", "This is off, so posts that are written on the forum start no run.")
        super().review(review)

    def poll(self, watch: Watch) -> None:
        # An upgrade from release 0.1.0 leaves the posts here that its trigger had not looked at yet.
        post_ids = watch.state.pop("post_ids", []) + [event.post_id for event in watch.events if self._wants(event)]
        watch.wake_at = None
        if not post_ids:
            return
        automated = set(AutomatedPost.objects.filter(in_ids("post_id", post_ids)).values_list("post_id", flat=True))
        matching = self._find_matching(watch, post_ids) - automated
        for post_id in post_ids:
            if post_id in matching:
                watch.fire(post_id=post_id)

    def _wants(self, event: Event) -> bool:
        if event.type != "post.created" or event.post_id is None:
            return False
        # A post with a local id and no actor has come back from an archive.
        return event.actor_id is not None if event.post_id >= FIRST_LOCAL_ID else self.include_imported

    def _find_matching(self, watch: Watch, post_ids: list[int]) -> set[int]:
        try:
            posts_filter = self.watched_filter(watch)
            with time_limit(POLL_SECONDS):
                return set(matches_in(posts_filter, Scope(frozenset(post_ids))))
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            # Start the runs anyway. Their trigger fails with the same error, where the owner will see it.
            return set(post_ids)
