"""The tools that read the forum."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from postsfilter.db import time_limit
from postsfilter.language import Problem, Query, parse, term
from postsfilter.query import MatchingTopics, PostsFilter, option_info, parse_search
from postsfilter.results import compute_stats, read_changes, read_thread, serialize_posts, serialize_topics, summarize
from postsfilter_reports.llm import formatter, tokens
from postsfilter_reports.mcp import summaries
from postsfilter_reports.mcp.tools.base import ActorTools, QueryText, to_json, with_warnings
from postsfilter_reports.mcp.tools.sources import sources_of_page, sources_of_posts, sources_of_topics, sources_of_total
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.scripting.interpolation import mark_as_data

SearchText = Annotated[
    str, Field(description="Plain words, such as `android build fails`, ANDed with the query. The best come first.")
]
Limit = Annotated[int, Field(ge=1, le=50, description="Results on this page.")]
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many to skip.")]
Cursor = Annotated[str | None, Field(description="The next_cursor of the page before, with the same query.")]
FilterName = Annotated[str, Field(description="Its name.")]


_LISTED_POST_TOKENS, _WHOLE_POST_TOKENS = 200, 10_000
_THREAD_POST_TOKENS = 1_000
_LISTED_TOPIC_FIELDS = (
    "id",
    "title",
    "category_name",
    "tags",
    "closed",
    "reply_count",
    "match_count",
    "excerpt",
    "url",
)


def _with_cursor(text: str, cursor: str | None) -> str:
    return f"{text}\nnext_cursor: {cursor}" if cursor else text


def _with_notes(posts_filter: PostsFilter, search: str, text: str) -> str:
    """Put the warnings before the text and, after a search in plain words, the query that ran."""
    return with_warnings(posts_filter.warnings, f"Query: {posts_filter.query}\n{text}" if search.strip() else text)


class Reading(ActorTools):
    def describe_filters(self) -> str:
        """List the filters of the query language. Terms are ANDed; OR, parentheses and a leading - work too."""
        return "\n".join(
            f"{info['key']}: {info['description']} {'|'.join(info['choices'])} e.g. {' '.join(info['examples'])}"
            for info in option_info(self.guardian)
        )

    def list_posts(
        self, query: QueryText = "", limit: Limit = 20, cursor: Cursor = None, search: SearchText = ""
    ) -> str:
        """List matching posts by topic. Long posts lose their middle: get_post gives more."""
        return self._list_page(query, limit, cursor, search)

    def list_topics(
        self, query: QueryText = "", limit: Limit = 20, cursor: Cursor = None, search: SearchText = ""
    ) -> str:
        """List the topics that have a matching post, each with an excerpt of its first match. get_topic reads one."""
        posts_filter = self._build_filter(query, search)
        with time_limit():
            page = MatchingTopics(posts_filter).page(limit, cursor)
            topics = serialize_topics(page.topics, posts_filter, include_raw=False, include_cooked=False)
            sources = set(sources_of_topics(posts_filter, [each.post for each in page.topics]) if self.memory else ())
        self._remember(sources)
        rows = [
            {name: topic[name] for name in _LISTED_TOPIC_FIELDS} | {"post_id": topic["post"]["id"]} for topic in topics
        ]
        text = mark_as_data("\n".join(map(to_json, rows))) if rows else "No topic matches."
        return _with_notes(posts_filter, search, _with_cursor(text, page.next_cursor))

    def get_topic(
        self, topic_id: Annotated[int, Field(description="The topic's id.")], limit: Limit = 20, cursor: Cursor = None
    ) -> str:
        """Read a topic's posts in order. Very long posts lose their middle: get_post gives more."""
        with time_limit():
            page = read_thread(self.guardian, topic_id, limit, cursor)
            threads = formatter.build_threads(page.posts, self.guardian, _THREAD_POST_TOKENS)
        self._remember(sources_of_posts(page.posts, self.guardian))
        return _with_cursor(mark_as_data(str(threads[0])) if threads else "No more posts.", page.next_cursor)

    def count_posts(self, query: QueryText = "", search: SearchText = "") -> str:
        """Count matching posts."""
        posts_filter = self._build_filter(query, search)
        with time_limit():
            count = posts_filter.count()
            sources = set(sources_of_total(posts_filter) if self.memory else ())
        self._remember(sources)
        return _with_notes(posts_filter, search, to_json({"count": count}))

    def get_post(self, post_id: Annotated[int, Field(description="The post's id.")]) -> str:
        """Get one post with its Markdown."""
        rows = [self.guardian.get_post(post_id)]
        (post,) = serialize_posts(rows, self.guardian, include_cooked=False)
        self._remember(sources_of_posts(rows, self.guardian))
        return mark_as_data(to_json(post | {"raw": tokens.truncate_middle(post["raw"], _WHOLE_POST_TOKENS)}))

    def post_statistics(self, query: QueryText = "", search: SearchText = "") -> str:
        """Count matching posts over time, and by their top categories, tags and authors."""
        posts_filter = self._build_filter(query, search)
        with time_limit():
            stats = asdict(compute_stats(posts_filter))
            sources = set(sources_of_total(posts_filter) if self.memory else ())
        self._remember(sources | {("tag", tag["id"]) for tag in stats["tags"]})
        for name in ("over_time", "categories", "tags", "authors"):
            stats[name] = {str(row.get("name") or row.get("start")): row["count"] for row in stats[name]}
        return _with_notes(posts_filter, search, to_json(stats))

    def summarize_posts(
        self,
        query: QueryText = "",
        group_by: Annotated[summaries.Grouping | None, Field(description="Also give them for each of these.")] = None,
        compare: Annotated[Literal["previous"] | None, Field(description="The query needs an after: term.")] = None,
        replied_by: Annotated[str, Field(description="Count only such replies as answers: `group:staff`.")] = "",
        max_groups: Annotated[int, Field(ge=1, le=100, description="For categories, tags and authors.")] = 20,
        search: SearchText = "",
    ) -> str:
        """Get figures: posts, topics started, authors, new authors, likes, the share of topics answered and solved,
        and the time to first reply. With compare, also the period before, and the rising tags, topics and words.
        """
        posts_filter = self._build_filter(query, search)
        with time_limit():
            result = summarize(
                posts_filter, group_by=group_by, compare=compare, replied_by=replied_by, max_groups=max_groups
            )
            text = to_json(summaries.compact(result))
            sources = summaries.sources_of_summary(posts_filter, replied_by, result) if self.memory else set()
        self._remember(sources)
        return with_warnings((Problem(**warning) for warning in result["warnings"]), mark_as_data(text))

    def list_saved_filters(self, offset: Offset = 0) -> str:
        """List saved filters, 50 at a time."""
        saved_filters = self.guardian.saved_filters().order_by("key", "id")
        total = saved_filters.count()
        page = saved_filters[offset : offset + 50]
        return to_json({"total": total, "filters": [[saved.name, saved.query[:500]] for saved in page]})

    def run_saved_filter(self, name: FilterName, limit: Limit = 20, cursor: Cursor = None) -> str:
        """List the posts that a saved filter matches, newest first."""
        return self._list_page(term("saved", name), limit, cursor)

    def list_changes(
        self,
        cursor: Annotated[str | None, Field(description="The cursor of the answer before.")] = None,
        limit: Limit = 20,
    ) -> str:
        """List the posts that were added or changed (upsert) or went away (remove) since a cursor. Call it without
        one first, to get a cursor for now. Long posts lose their middle: get_post gives more.
        """
        page = read_changes(self.guardian, cursor, limit, include_cooked=False)
        self._remember(sources_of_posts(page.posts, self.guardian))
        for post in (change["post"] for change in page.results if "post" in change):
            post["raw"] = tokens.truncate_middle(post["raw"], _LISTED_POST_TOKENS)
        return mark_as_data(to_json({"results": page.results, "cursor": page.cursor, "has_more": page.has_more}))

    def _build_filter(self, query: str | Query, search: str) -> PostsFilter:
        guardian = self.guardian.snapshot()
        if search.strip():
            query = parse_search(search, guardian, within=parse(query) if isinstance(query, str) else query)
        return PostsFilter(query, guardian)

    def _list_page(self, query: str | Query, limit: int, cursor: str | None, search: str = "") -> str:
        posts_filter = self._build_filter(query, search)
        with time_limit():
            page = posts_filter.page(limit, cursor)
            threads = formatter.build_threads(page.posts, posts_filter.guardian, _LISTED_POST_TOKENS)
            sources = set(sources_of_page(posts_filter, page.posts) if self.memory else ())
        self._remember(sources)
        text = mark_as_data("\n\n".join(map(str, threads))) if threads else "No post matches."
        return _with_notes(posts_filter, search, _with_cursor(text, page.next_cursor))

    def _remember(self, sources: Iterable[audience.Source]) -> None:
        """This may write to the database, so call it outside `time_limit()`, which is only for reads."""
        if self.memory:
            self.memory.remember(sources)
