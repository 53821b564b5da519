"""The MCP tools. Each public method is a tool, and its docstring is the description that the assistant reads."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import Field

from postsfilter import posting
from postsfilter.db import in_ids, time_limit
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter.language import Problem, Query, parse, term
from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.query import MatchingTopics, PostsFilter, option_info, parse_search
from postsfilter.results import compute_stats, read_changes, read_thread, serialize_posts, serialize_topics, summarize
from postsfilter_reports import research
from postsfilter_reports.llm import formatter, tokens
from postsfilter_reports.mcp import summaries
from postsfilter_reports.mcp.memory import Memory
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import UNFINISHED, Run, Status
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.other_posts import sources_of_other_posts
from postsfilter_workflows.scripting.interpolation import mark_as_data
from postsfilter_workflows.services import runs

QueryText = Annotated[
    str, Field(description="Such as `tag:bug after:7 days ago`. Empty matches all. See describe_filters.")
]
SearchText = Annotated[
    str, Field(description="Plain words, such as `android build fails`, ANDed with the query. The best come first.")
]
Limit = Annotated[int, Field(ge=1, le=50, description="Results on this page.")]
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many to skip.")]
Cursor = Annotated[str | None, Field(description="The next_cursor of the page before, with the same query.")]
FilterName = Annotated[str, Field(description="Its name.")]
Tags = Annotated[list[str] | None, Field(description="Names of tags.")]
StartRun = Callable[[Definition, bool], Run]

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
_RESEARCH_SECONDS = 900


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _with_warnings(warnings: Iterable[object], text: str) -> str:
    return "\n".join([*(f"Warning: {warning}" for warning in warnings), text])


def _with_cursor(text: str, cursor: str | None) -> str:
    return f"{text}\nnext_cursor: {cursor}" if cursor else text


def _with_notes(posts_filter: PostsFilter, search: str, text: str) -> str:
    """Put the warnings before the text and, after a search in plain words, the query that ran."""
    return _with_warnings(posts_filter.warnings, f"Query: {posts_filter.query}\n{text}" if search.strip() else text)


def _sources_of_posts(posts: list[Post], guardian: Guardian) -> Iterator[audience.Source]:
    for post in posts:
        yield from audience.sources_of_post(post)
    yield from audience.sources_of_tags(guardian, {post.topic_id for post in posts})


def _sources_of_page(posts_filter: PostsFilter, posts: list[Post]) -> Iterator[audience.Source]:
    yield from posts_filter.resolution.dependencies
    yield from _sources_of_posts(posts, posts_filter.guardian)
    yield from sources_of_other_posts(posts_filter, {post.topic_id for post in posts})


def _sources_of_topics(posts_filter: PostsFilter, first_matches: list[Post]) -> Iterator[audience.Source]:
    """A topic's number of matches reveals something about each of them."""
    yield from _sources_of_page(posts_filter, first_matches)
    in_topics = in_ids("topic_id", {post.topic_id for post in first_matches})
    yield from audience.sources_of_posts(posts_filter.without_limit().search().filter(in_topics))


def _sources_of_total(posts_filter: PostsFilter) -> Iterator[audience.Source]:
    """A total reveals something about every post that it counts, so all of them count as read."""
    yield from posts_filter.resolution.dependencies
    if audience.get_restrictions(audience.readable_sources(posts_filter.guardian)):
        yield from audience.sources_of_posts(posts_filter.search())
        yield from sources_of_other_posts(posts_filter)


class _ActorTools:
    def __init__(self, guardian: Guardian, memory: Memory | None = None) -> None:
        self.guardian = guardian.without_snapshot()
        self.memory = memory


class Reading(_ActorTools):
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
            sources = set(_sources_of_topics(posts_filter, [each.post for each in page.topics]) if self.memory else ())
        self._remember(sources)
        rows = [
            {name: topic[name] for name in _LISTED_TOPIC_FIELDS} | {"post_id": topic["post"]["id"]} for topic in topics
        ]
        text = mark_as_data("\n".join(map(_json, rows))) if rows else "No topic matches."
        return _with_notes(posts_filter, search, _with_cursor(text, page.next_cursor))

    def get_topic(
        self, topic_id: Annotated[int, Field(description="The topic's id.")], limit: Limit = 20, cursor: Cursor = None
    ) -> str:
        """Read a topic's posts in order. Very long posts lose their middle: get_post gives more."""
        with time_limit():
            page = read_thread(self.guardian, topic_id, limit, cursor)
            threads = formatter.build_threads(page.posts, self.guardian, _THREAD_POST_TOKENS)
        self._remember(_sources_of_posts(page.posts, self.guardian))
        return _with_cursor(mark_as_data(str(threads[0])) if threads else "No more posts.", page.next_cursor)

    def count_posts(self, query: QueryText = "", search: SearchText = "") -> str:
        """Count matching posts."""
        posts_filter = self._build_filter(query, search)
        with time_limit():
            count = posts_filter.count()
            sources = set(_sources_of_total(posts_filter) if self.memory else ())
        self._remember(sources)
        return _with_notes(posts_filter, search, _json({"count": count}))

    def get_post(self, post_id: Annotated[int, Field(description="The post's id.")]) -> str:
        """Get one post with its Markdown."""
        rows = [self.guardian.get_post(post_id)]
        (post,) = serialize_posts(rows, self.guardian, include_cooked=False)
        self._remember(_sources_of_posts(rows, self.guardian))
        return mark_as_data(_json(post | {"raw": tokens.truncate_middle(post["raw"], _WHOLE_POST_TOKENS)}))

    def post_statistics(self, query: QueryText = "") -> str:
        """Count matching posts over time, and by their top categories, tags and authors."""
        posts_filter = PostsFilter(query, self.guardian)
        with time_limit():
            stats = asdict(compute_stats(posts_filter))
            sources = set(_sources_of_total(posts_filter) if self.memory else ())
        self._remember(sources | {("tag", tag["id"]) for tag in stats["tags"]})
        for name in ("over_time", "categories", "tags", "authors"):
            stats[name] = {str(row.get("name") or row.get("start")): row["count"] for row in stats[name]}
        return _with_warnings(posts_filter.warnings, _json(stats))

    def summarize_posts(
        self,
        query: QueryText = "",
        group_by: Annotated[summaries.Grouping | None, Field(description="Also give them for each of these.")] = None,
        compare: Annotated[Literal["previous"] | None, Field(description="The query needs an after: term.")] = None,
        replied_by: Annotated[str, Field(description="Count only such replies as answers: `group:staff`.")] = "",
        max_groups: Annotated[int, Field(ge=1, le=100, description="For categories, tags and authors.")] = 20,
    ) -> str:
        """Get figures: posts, topics started, authors, new authors, likes, the share of topics answered and solved,
        and the time to first reply. With compare, also the period before, and the rising tags, topics and words.
        """
        posts_filter = PostsFilter(query, self.guardian)
        with time_limit():
            result = summarize(
                posts_filter, group_by=group_by, compare=compare, replied_by=replied_by, max_groups=max_groups
            )
            text = _json(summaries.compact(result))
            sources = summaries.sources_of_summary(posts_filter, replied_by, result) if self.memory else set()
        self._remember(sources)
        return _with_warnings((Problem(**warning) for warning in result["warnings"]), mark_as_data(text))

    def list_saved_filters(self, offset: Offset = 0) -> str:
        """List saved filters, 50 at a time."""
        saved_filters = self.guardian.saved_filters().order_by("key", "id")
        total = saved_filters.count()
        page = saved_filters[offset : offset + 50]
        return _json({"total": total, "filters": [[saved.name, saved.query[:500]] for saved in page]})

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
        self._remember(_sources_of_posts(page.posts, self.guardian))
        for post in (change["post"] for change in page.results if "post" in change):
            post["raw"] = tokens.truncate_middle(post["raw"], _LISTED_POST_TOKENS)
        return mark_as_data(_json({"results": page.results, "cursor": page.cursor, "has_more": page.has_more}))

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
            sources = set(_sources_of_page(posts_filter, page.posts) if self.memory else ())
        self._remember(sources)
        text = mark_as_data("\n\n".join(map(str, threads))) if threads else "No post matches."
        return _with_notes(posts_filter, search, _with_cursor(text, page.next_cursor))

    def _remember(self, sources: Iterable[audience.Source]) -> None:
        """This may write to the database, so call it outside `time_limit()`, which is only for reads."""
        if self.memory:
            self.memory.remember(sources)


class Researching:
    def __init__(self, actor: str, start_run: StartRun, memory: Memory | None = None) -> None:
        self.actor, self.start_run, self.memory = actor, start_run, memory

    def research(
        self,
        query: QueryText,
        goals: Annotated[str, Field(description="What to find out.")],
        dry_run: Annotated[bool, Field(description="Only count the posts and tokens.")] = False,
    ) -> str:
        """Have the forum's own language model read up to 1,000 matching posts and answer. It can take minutes."""
        run = self.start_run(research.build_definition(query, goals, self.actor, dry_run), dry_run)
        deadline = time.monotonic() + _RESEARCH_SECONDS
        while run.status in UNFINISHED:
            if time.monotonic() > deadline:
                runs.finish(run.pk, run.attempt, Status.CANCELLED, "It took too long. Narrow the query.")
            time.sleep(0.2)
            run.refresh_from_db()
        outcome = research.describe(run)
        if self.memory:
            self.memory.remember((kind, key) for node in run.nodes.all() for kind, key in node.sources)
        if run.status != Status.SUCCESS:
            raise NodeError(runs.visible_error(run) or "The research was cancelled.")
        return _with_warnings(outcome["warnings"], outcome["result"]["text"])


class Writing(_ActorTools):
    def create_post(
        self,
        raw: Annotated[str, Field(description="The text, as Markdown.")],
        topic_id: Annotated[int | None, Field(description="The topic to reply in.")] = None,
        title: Annotated[str | None, Field(description="Instead of topic_id: the title of a new topic.")] = None,
        category: Annotated[str | None, Field(description="The new topic's category.")] = None,
    ) -> str:
        """Reply in a topic, or start one. Everyone who can read that place sees the post, so never repeat in it what
        you have read in private. After a private read, a post for a wider audience may be refused.
        """
        if topic_id is None and title is not None:
            category_id = posting.find_category(self.guardian, category)
            if self.memory:
                self.memory.check_audience(audience.sources_of_category(category_id))
            post = posting.create_topic(self.guardian, title, raw, category=category_id)
        elif topic_id is not None and title is None and category is None:
            self._check_topic_audience(topic_id)
            post = posting.reply(self.guardian, topic_id, raw)
        else:
            raise InvalidInput("Give either topic_id, or title and category.")
        return _json({"id": post.pk, "topic_id": post.topic_id, "post_url": post.url})

    def change_tags(
        self,
        topic_ids: Annotated[list[int], Field(min_length=1, max_length=100, description="The topics.")],
        add: Tags = None,
        remove: Tags = None,
        replace: Tags = None,
    ) -> str:
        """Add and remove tags or, with replace, set them. Each topic has its own result. A tag's name must not give
        away what you have read in private: after a private read, adding one for a wider audience may be refused.
        """
        if not (add or remove) and replace is None:
            raise InvalidInput("Give add, remove or replace.")
        change = {"add": add or (), "remove": remove or (), "replace": replace}
        results = []
        for topic_id in dict.fromkeys(topic_ids):
            try:
                if add or replace:
                    self._check_topic_audience(topic_id)
                results += posting.tag_topics(self.guardian, [topic_id], **change)
            except PostsFilterError as error:
                results.append(posting.tag_result(topic_id, None, str(error)))
        return _json(results)

    def _check_topic_audience(self, topic_id: int) -> None:
        if self.memory:
            self.memory.check_audience(audience.sources_of_topic(self.guardian.get_topic(topic_id)))
