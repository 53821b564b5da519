"""The nodes that start a run."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from pydantic import ValidationInfo, field_validator

from postsfilter.db import time_limit
from postsfilter.discourse import is_connected
from postsfilter.language import Query, parse
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter
from postsfilter.results import format_time
from postsfilter_workflows.definitions import schedules
from postsfilter_workflows.nodes import Context, Json, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.reading import ReadOperation, record_and_serialize_post
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts


class Manual(Operation):
    runs_for_each = "input"

    def run(self, context: Context) -> Iterator[Json]:
        yield {}


class Schedule(Operation):
    runs_for_each = "input"

    cron: str = parameter(
        "", "Five fields, in the workflow's time zone, such as `0 9 * * mon`.", widget="fixed", max_length=200
    )
    interval: str = parameter("", "Instead of cron: such as `15 minutes`, `6 hours` or `1 day`.", widget="fixed")

    @field_validator("cron", "interval")
    @classmethod
    def _validate_schedule(cls, text: str, info: ValidationInfo) -> str:
        validate = schedules.check_cron if info.field_name == "cron" else schedules.read_interval
        if text:
            validate(text)
        return text

    def review(self, review: Review) -> None:
        if bool(self.cron) == bool(self.interval):
            review.error("cron", "Give either cron or interval.")

    def times_after(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        return schedules.times_after(moment, zone, self.cron, self.interval)

    def run(self, context: Context) -> Iterator[Json]:
        yield {"scheduled_at": format_time(context.now)}


class PostCreated(ReadOperation):
    runs_for_each = "input"

    query: str = parameter("", "Only posts that match this start a run.", widget="query")
    include_imported: bool = parameter(False, "New posts of later imports start runs too.", widget="fixed")

    @classmethod
    def initial_parameters(cls) -> Json:
        return {"include_imported": True} if is_connected() else {}

    def queries(self) -> dict[str, Query]:
        return {"query": parse(self.query or "")}

    def review(self, review: Review) -> None:
        for name in (name for name, value in review.node.parameters.items() if "{{" in str(value)):
            review.error(name, "A trigger comes first, so it takes no expression.")
        if not self.include_imported and is_connected():
            review.note("include_imported", "This is off, so posts that are written on the forum start no run.")
        super().review(review)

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
    return posts_filter.search().first()


NODE_TYPES = [
    NodeType("trigger:manual", "Manual", "Starts when an admin runs the workflow.", Manual),
    NodeType("trigger:schedule", "Schedule", "Starts at set times.", Schedule),
    NodeType("trigger:post_created", "Post created", "Starts for each new post that matches a query.", PostCreated),
]
