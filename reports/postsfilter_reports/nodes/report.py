"""The Report node: a period's figures from the database, and a model's account of its topics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import ClassVar

from django.db.models import Sum
from django.utils import timezone
from pydantic import field_validator

from postsfilter.db import in_ids, time_limit
from postsfilter.extensions import registry
from postsfilter.language import Query, parse, parse_date, quote, term
from postsfilter.models import Post
from postsfilter.query import PostsFilter, UnknownName
from postsfilter.results import by_author, compute_stats
from postsfilter_reports.llm import formatter
from postsfilter_reports.llm.caller import ModelCaller, predict_audience
from postsfilter_reports.nodes import ReadingForModel, trusted
from postsfilter_reports.nodes.coverage import Coverage
from postsfilter_workflows.gallery import CLOSING_LINE
from postsfilter_workflows.nodes import Context, NodeError, NodeType, parameter
from postsfilter_workflows.nodes.base import Json, Names
from postsfilter_workflows.nodes.reading import record_post_sources, record_text_sources, stale_mirror_end
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.scripting.escaping import escape_markdown

DEFAULT_INSTRUCTIONS = "Summarise the period for the forum's community manager: the main themes, problems and praise."

_TOP_AUTHORS = 5
_PERIOD = re.compile(r"[1-9][0-9]{0,2} (hour|day|week|month|year)s?")
_LISTS = ("categories", "exclude_categories", "tags", "exclude_tags")


class Report(ReadingForModel):
    """One item, `{"text": …}`, or none for an empty period."""

    runs_for_each: ClassVar[str] = "input"

    period: str = parameter("7 days", "How far back it looks.", widget="fixed")
    categories: Names = parameter([], "In any of these.", widget="category")
    exclude_categories: Names = parameter([], "In none of these.", widget="category")
    tags: Names = parameter([], "With any of these.", widget="tag")
    exclude_tags: Names = parameter([], "With none of these.", widget="tag")
    query: str = parameter("", "ANDed with the rest.", widget="query")
    priority_groups: Names = parameter([], "Their members' posts are sampled first.", widget="group")
    sample_size: int = parameter(200, "Posts that the model reads, besides each topic's latest.", ge=1, le=2_000)
    tokens_per_post: int = parameter(100, "A longer post loses its middle.", ge=20, le=formatter.POST_TOKENS)
    instructions: str = parameter(
        DEFAULT_INSTRUCTIONS, "What to write.", widget="instructions", min_length=1, max_length=20_000
    )
    include_empty: bool = parameter(False, "Report on a period with no posts too.")

    @field_validator("period")
    @classmethod
    def _is_readable(cls, period: str) -> str:
        period = " ".join(period.lower().split())
        if not _PERIOD.fullmatch(period):
            raise ValueError(
                "Write a number up to 999 and a unit, such as 12 hours, 7 days, 2 weeks, 1 month or 1 year"
            )
        return period

    def queries(self) -> dict[str, Query]:
        named = {name: term(name, *values) for name in _LISTS if (values := getattr(self, name))}
        priority = {"priority_groups": term("group", *self.priority_groups)} if self.priority_groups else {}
        return named | priority | {"query": parse(self.query or "")}

    def coverage(self, end: datetime, zone: tzinfo) -> Coverage:
        conditions = [query for name, query in self.queries().items() if name != "priority_groups"]
        return Coverage(conditions, parse_date(f"{self.period} ago", end, zone), end, zone)

    def predict_query(self) -> Query:
        """Both periods, as the figures count the one before too."""
        latest = self.coverage(timezone.now(), UTC)
        return replace(latest, start=self.coverage(latest.start, UTC).start).query

    def run(self, context: Context) -> Iterator[Json]:
        if empty := [name for name in self._computed.intersection(_LISTS) if not getattr(self, name)]:
            raise NodeError(f"{empty[0]}: its expression gave nothing, so the report would be wider than meant.")
        priority = self.queries().get("priority_groups")
        covered = self.coverage(context.now, context.timezone)
        earlier = self.coverage(covered.start, context.timezone)
        with time_limit(context.seconds_left):
            now, before = self.search(context, covered.query), self.search(context, earlier.query)
            count, caveats = now.count(), _caveats(context, now)
            if not count and not self.include_empty:
                for unknown in _sought_in_vain(now):
                    raise NodeError(
                        f"No post was found, and the {unknown.kind} {quote(unknown.name)} is gone, renamed or hidden"
                        f" from {now.guardian}. Change what the report asks for."
                    )
                context.log("The period has no posts, so there is no report.")
                return
            opening, figures = covered.for_readers(), self._figures(context, now, before, count)
            rows, marks = self._sample(context, now, priority)
            threads = formatter.threads(rows, now.guardian, self.tokens_per_post, marks)
        predict_audience(context)
        account = "(Dry run: no model was called.)" if rows else "Nothing was posted in this period."
        post_urls = [row.url for row in rows]
        if rows and not context.dry_run:
            asker = ModelCaller(context, self.model)
            instructions = (
                f"{self.instructions}\nAnswer in Markdown. Do not repeat the figures: they are published too."
            )
            batches = formatter.batches([formatter.Thread("## Figures", [figures]), *threads], asker.room(instructions))
            account = trusted(context, asker.in_rounds(instructions, batches), post_urls)
            asker.log_usage()
        footer = " ".join([*caveats, f"From {len(rows):,} of {count:,} posts.", CLOSING_LINE])
        preview = {"context": "\n\n".join([figures, *map(str, threads)])} if context.dry_run else {}
        yield {
            "text": f"{opening}\n\n{figures}\n\n{account}\n\n---\n\n{footer}",
            **preview,
            "post_urls": post_urls,
        }

    def _figures(self, context: Context, now: PostsFilter, before: PostsFilter, count: int) -> str:
        def narrowed(found: PostsFilter, narrowing: Query) -> int:
            return self.search(context, found.query & narrowing).count()

        for found in (now, before):
            context.record_sources(audience.sources_of_posts(found.search()))
            record_text_sources(context, found)
        first = term("post_type", "first")
        rows = [
            ("New posts", count, before.count()),
            ("New topics", narrowed(now, first), narrowed(before, first)),
        ]
        for author in compute_stats(now).authors[:_TOP_AUTHORS]:
            name = escape_markdown(author.name)
            rows.append((f"Posts by {name}", author.count, narrowed(before, by_author(author.name))))
        lines = (f"| {name} | {latest:,} | {earlier:,} |" for name, latest, earlier in rows)
        return "\n".join(
            [f"| | Last {self.period.removeprefix('1 ')} | The period before |", "|---|---:|---:|", *lines]
        )

    def _sample(self, context: Context, now: PostsFilter, priority: Query | None) -> tuple[list[Post], dict[int, str]]:
        """Topics by their likes in the period, and for each whether it is solved."""
        by_likes = now.query & term("order", "likes")
        sample: dict[int, Post] = {}
        for query in (by_likes & priority, by_likes) if priority else (by_likes,):
            for row in self.search(context, query).page(self.sample_size).posts:
                if len(sample) < self.sample_size:
                    sample[row.pk] = row
        in_topics = now.search().filter(topic_id__in={row.topic_id for row in sample.values()})
        likes = dict(in_topics.order_by().values_list("topic_id").annotate(likes=Sum("like_count")))
        latest_ids = dict(in_topics.order_by("created_at", "id").values_list("topic_id", "id"))
        sample |= {row.pk: row for row in in_topics.filter(pk__in=latest_ids.values()).select_related("topic")}
        rows = sorted(sample.values(), key=lambda row: (-likes[row.topic_id], row.topic_id))
        record_post_sources(context, rows, now.guardian)
        marks = {
            topic_id: f" | {count} likes | latest post: {latest_ids[topic_id]}" for topic_id, count in likes.items()
        }
        if registry.find_filter("solved", now.guardian):
            answered = self.search(context, now.query & term("solved", "yes")).search()
            solved = set(answered.filter(in_ids("topic_id", likes)).order_by().values_list("topic_id", flat=True))
            marks = {
                topic_id: f"{mark} | solved: {'yes' if topic_id in solved else 'no'}"
                for topic_id, mark in marks.items()
            }
        return rows, marks


def _sought_in_vain(found: PostsFilter) -> list[UnknownName]:
    return [unknown for unknown in found.resolution.unknown if not unknown.is_excluded]


def _caveats(context: Context, found: PostsFilter) -> list[str]:
    """Why the figures may be too low. They name nothing: the name may be private by now."""
    caveats = []
    if ends := stale_mirror_end(context, found.guardian):
        caveats.append(f"The forum's data ends on {ends[:10]}, so later posts are missing here.")
        context.warn(caveats[-1])
    if _sought_in_vain(found):
        caveats.append("Something that this report asks for by name was not found, so posts may be missing here.")
    return [f"**{caveat}**" for caveat in caveats]


NODE_TYPE = NodeType("action:report", "AI report", "Has a language model sum up a period, beside its figures.", Report)
