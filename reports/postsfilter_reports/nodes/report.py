"""The Report node: a period's figures from the database, and a model's summary of its topics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from django.db.models import Sum
from django.utils import timezone
from pydantic import field_validator

from postsfilter.db import in_ids, time_limit
from postsfilter.extensions import registry
from postsfilter.language import Query, parse, parse_date, quote, term
from postsfilter.models import Post
from postsfilter.query import PostsFilter, UnknownName
from postsfilter.results import author_term, compute_stats
from postsfilter_reports.llm import formatter
from postsfilter_reports.nodes.base import ModelReadOperation, check_later_audiences
from postsfilter_reports.nodes.coverage import Coverage
from postsfilter_workflows.delivery.pictures import add_chart
from postsfilter_workflows.gallery import CLOSING_LINE
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, parameter
from postsfilter_workflows.nodes.reading import record_post_sources, stale_mirror_end
from postsfilter_workflows.runtime import audience, mirror
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts
from postsfilter_workflows.scripting.escaping import escape_markdown

DEFAULT_INSTRUCTIONS = "Summarise the period for the forum's community manager: the main themes, problems and praise."

_TOP_AUTHORS = 5
_PERIOD = re.compile(r"[1-9][0-9]{0,2} (hour|day|week|month|year)s?")
_LIST_PARAMETERS = ("categories", "exclude_categories", "tags", "exclude_tags")


class Report(ModelReadOperation):
    """One item, `{"text": …}`, or none for an empty period."""

    runs_for_each = "input"

    period: str = parameter("7 days", "How far back it looks.", widget="fixed")
    categories: Names = parameter([], "In any of these.", widget="category")
    exclude_categories: Names = parameter([], "In none of these.", widget="category")
    tags: Names = parameter([], "With any of these.", widget="tag")
    exclude_tags: Names = parameter([], "With none of these.", widget="tag")
    query: str = parameter("", "ANDed with the rest.", widget="query")
    priority_groups: Names = parameter([], "Their members' posts are sampled first.", widget="group")
    sample_size: int = parameter(200, "Posts that the model reads, besides each topic's latest.", ge=1, le=2_000)
    tokens_per_post: int = parameter(100, "A longer post loses its middle.", ge=20, le=formatter.MAX_POST_TOKENS)
    instructions: str = parameter(
        DEFAULT_INSTRUCTIONS, "What to write.", widget="instructions", min_length=1, max_length=20_000
    )
    include_empty: bool = parameter(False, "Report on a period with no posts too.")
    include_chart: bool = parameter(False, "Add a chart of the period's posts over time.")

    @field_validator("period")
    @classmethod
    def _validate_period(cls, period: str) -> str:
        period = " ".join(period.lower().split())
        if not _PERIOD.fullmatch(period):
            examples = "12 hours, 7 days, 2 weeks, 1 month or 1 year"
            raise ValueError(f"Write a number up to 999 and a unit, such as {examples}")
        return period

    def queries(self) -> dict[str, Query]:
        named = {name: term(name, *values) for name in _LIST_PARAMETERS if (values := getattr(self, name))}
        priority = {"priority_groups": term("group", *self.priority_groups)} if self.priority_groups else {}
        return named | priority | {"query": parse(self.query or "")}

    def coverage(self, end: datetime, zone: tzinfo) -> Coverage:
        conditions = [query for name, query in self.queries().items() if name != "priority_groups"]
        return Coverage(conditions, parse_date(f"{self.period} ago", end, zone), end, zone)

    def predict_query(self) -> Query:
        """A query for this period and the one before, because the figures count both."""
        latest = self.coverage(timezone.now(), UTC)
        return replace(latest, start=self.coverage(latest.start, UTC).start).query

    def run(self, context: Context) -> Iterator[Json]:
        if empty := [name for name in self._computed.intersection(_LIST_PARAMETERS) if not getattr(self, name)]:
            raise NodeError(f"{empty[0]}: its expression gave nothing, so the report would be wider than meant.")
        coverage = self.coverage(context.now, context.timezone)
        previous_coverage = self.coverage(coverage.start, context.timezone)
        with time_limit(context.seconds_left):
            current, previous = self.search(context, coverage.query), self.search(context, previous_coverage.query)
            count = current.count()
            caveats = _build_caveats(context, current)
            if not count and not self.include_empty:
                for unknown in _find_missing_names(current):
                    raise NodeError(
                        f"No post was found, and the {unknown.kind} {quote(unknown.name)} is gone, renamed or hidden"
                        f" from {current.guardian}. Change what the report asks for."
                    )
                context.log("The period has no posts, so there is no report.")
                return
            opening = coverage.public_description()
            figures = self._build_figures(context, current, previous, count)
            chart = [_draw_posts(context, current)] if self.include_chart and count else []
            rows, notes = self._select_sample(context, current)
            threads = formatter.build_threads(rows, current.guardian, self.tokens_per_post, notes)
        check_later_audiences(context)
        summary = "(Dry run: no model was called.)" if rows else "Nothing was posted in this period."
        post_urls = [row.url for row in rows]
        if rows and not context.dry_run:
            rules = "Answer in Markdown. Do not repeat the figures: they are published too."
            sections = [formatter.Thread("## Figures", [figures]), *threads]
            summary = self.ask_model(context, f"{self.instructions}\n{rules}", sections, post_urls)
        footer = " ".join([*caveats, f"From {len(rows):,} of {count:,} posts.", CLOSING_LINE])
        preview = {"context": "\n\n".join([figures, *map(str, threads)])} if context.dry_run else {}
        yield {
            "text": "\n\n".join([opening, figures, *chart, summary, "---", footer]),
            **preview,
            "post_urls": post_urls,
        }

    def _build_figures(self, context: Context, current: PostsFilter, previous: PostsFilter, count: int) -> str:
        """A Markdown table of the posts, topics and top authors in both periods."""

        def count_where(period: PostsFilter, condition: Query) -> int:
            return self.search(context, period.query & condition).count()

        for period in (current, previous):
            context.record_sources(audience.sources_of_posts(period.search()))
            context.record_sources(sources_of_other_posts(period))
        is_first_post = term("post_type", "first")
        rows = [
            ("New posts", count, previous.count()),
            ("New topics", count_where(current, is_first_post), count_where(previous, is_first_post)),
        ]
        for author in compute_stats(current).authors[:_TOP_AUTHORS]:
            name = escape_markdown(author.name)
            rows.append((f"Posts by {name}", author.count, count_where(previous, author_term(author.name))))
        header = f"| | Last {self.period.removeprefix('1 ')} | The period before |\n|---|---:|---:|"
        return "\n".join([header, *(f"| {label} | {now:,} | {before:,} |" for label, now, before in rows)])

    def _select_sample(self, context: Context, current: PostsFilter) -> tuple[list[Post], dict[int, str]]:
        """Return the posts for the model, the most liked topics first, and a note for each topic's heading."""
        priority = self.queries().get("priority_groups")
        by_likes = current.query & term("order", "likes")
        sample: dict[int, Post] = {}
        for query in (by_likes & priority, by_likes) if priority else (by_likes,):
            for row in self.search(context, query).page(self.sample_size).posts:
                if len(sample) < self.sample_size:
                    sample[row.pk] = row
        in_topics = current.search().filter(topic_id__in={row.topic_id for row in sample.values()})
        likes = dict(in_topics.order_by().values_list("topic_id").annotate(likes=Sum("like_count")))
        latest_ids = dict(in_topics.order_by("created_at", "id").values_list("topic_id", "id"))
        sample |= {row.pk: row for row in in_topics.filter(pk__in=latest_ids.values()).select_related("topic")}
        rows = sorted(sample.values(), key=lambda row: (-likes[row.topic_id], row.topic_id))
        record_post_sources(context, rows, current.guardian)
        notes = {pk: f" | {count} likes | latest post: {latest_ids[pk]}" for pk, count in likes.items()}
        if registry.find_filter("solved", current.guardian):
            answered = self.search(context, current.query & term("solved", "yes")).search()
            solved = set(answered.filter(in_ids("topic_id", likes)).order_by().values_list("topic_id", flat=True))
            for topic_id in notes:
                notes[topic_id] += " | solved: yes" if topic_id in solved else " | solved: no"
        return rows, notes


def _draw_posts(context: Context, posts_filter: PostsFilter) -> str:
    stats = compute_stats(posts_filter)
    labels, counts = [str(period.start) for period in stats.over_time], [period.count for period in stats.over_time]
    return add_chart(context, "bar", f"Posts by {stats.interval}", labels, [("Posts", counts)])


def _find_missing_names(posts_filter: PostsFilter) -> list[UnknownName]:
    return [unknown for unknown in posts_filter.resolution.unknown_names if not unknown.is_excluded]


def _build_caveats(context: Context, posts_filter: PostsFilter) -> list[str]:
    """Sentences on why the figures may be too low. They never give a missing name, which may be private by now."""
    caveats = [mirror.INCOMPLETE] if context.is_mirror_incomplete else []
    if data_end := stale_mirror_end(context, posts_filter.guardian):
        caveats.append(f"The forum's data ends on {data_end[:10]}, so later posts are missing here.")
        context.warn(caveats[-1])
    if _find_missing_names(posts_filter):
        caveats.append("Something that this report asks for by name was not found, so posts may be missing here.")
    return [f"**{caveat}**" for caveat in caveats]


NODE_TYPE = NodeType("action:report", "AI report", "Has a language model sum up a period, beside its figures.", Report)
