"""The Research node."""

from collections.abc import Iterator
from typing import Self

from pydantic import field_validator

from postsfilter.db import time_limit
from postsfilter.language import Query, parse
from postsfilter_reports.llm import formatter, tokens
from postsfilter_reports.nodes.base import ModelReadOperation, check_later_audiences
from postsfilter_workflows.nodes import Context, Json, NodeType, parameter
from postsfilter_workflows.nodes.reading import record_post_sources
from postsfilter_workflows.runtime import audience, mirror
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts

DEFAULT_POSTS, MAX_POSTS = 1_000, 10_000


class Research(ModelReadOperation):
    """One item: `text`, the answer; `posts_read` and `posts_matched`; `estimated_tokens`; and `post_urls`."""

    runs_for_each = "distinct"

    query: str = parameter("", "The posts to read.", widget="query")
    goals: str = parameter(..., "What to find out.", widget="instructions", max_length=20_000)
    max_posts: int = parameter(DEFAULT_POSTS, "At most this many are read.", ge=1, le=MAX_POSTS)

    @field_validator("goals")
    @classmethod
    def _validate_goals(cls, goals: str) -> str:
        if not goals.strip():
            raise ValueError("Say what to find out")
        return goals

    def queries(self) -> dict[str, Query]:
        return {"query": parse(self.query or "")}

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterator[Json]:
        return (operation._research(context) for operation in operations)

    def _research(self, context: Context) -> Json:
        with time_limit(context.seconds_left):
            posts_filter = self.search(context, parse(self.query))
            rows, matched = posts_filter.page(self.max_posts).posts, posts_filter.count()
            # The result gives the total, so posts that were only counted are sources for the audience check too.
            context.record_sources(audience.sources_of_posts(posts_filter.search()))
            record_post_sources(context, rows, posts_filter.guardian)
            context.record_sources(sources_of_other_posts(posts_filter, {row.topic_id for row in rows}))
            threads = formatter.build_threads(rows, posts_filter.guardian)
        estimate = sum(tokens.estimate(str(thread)) for thread in threads)
        post_urls = [row.url for row in rows]
        omission = ""
        if matched > len(rows):
            omission = f"Only the first {len(rows):,} of {matched:,} matching posts are read."
            context.warn(omission)
        check_later_audiences(context)
        if not rows:
            text = "No post matches the query."
        elif context.dry_run:
            text = f"{len(rows):,} posts would be read: about {estimate:,} tokens."
        else:
            instructions = f"Answer in Markdown from the posts, or say that they do not tell. The goals:\n{self.goals}"
            text = self.ask_model(context, instructions, threads, post_urls)
        counts = {"posts_read": len(rows), "posts_matched": matched, "estimated_tokens": estimate}
        caveats = f"{omission} {mirror.INCOMPLETE if context.is_mirror_incomplete else ''}".strip()
        return {"text": f"{text}\n\n{caveats}".strip(), **counts, "post_urls": post_urls}


NODE_TYPE = NodeType("action:research", "Research", "Has a language model read posts and answer a question.", Research)
