"""The list operation of the Post node. Each parameter becomes a query tree, and the trees are ANDed."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, Self

from postsfilter.content import FEATURE_KINDS
from postsfilter.db import time_limit
from postsfilter.extensions import ORDERS, registry
from postsfilter.filters import STATUSES
from postsfilter.language import Query, all_of, conjuncts, parse, split_values, term
from postsfilter.query import PostsFilter
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, parameter
from postsfilter_workflows.nodes.base import Id
from postsfilter_workflows.nodes.collector import ItemFormat, ResultCollector
from postsfilter_workflows.nodes.reading import ReadOperation

MAX_CAP_MB = 50

# Each of these parameters becomes the query term of the same name, unless `_KEYS` has another.
_TERM_PARAMETERS = (
    *("created_after", "created_before", "topic_created_after", "topic_created_before", "categories"),
    *("exclude_categories", "tags", "exclude_tags", "topics", "usernames", "groups", "status"),
    *("keywords", "topic_keywords", "order", "title_keywords", "exact_text", "has", "links_to", "mentions"),
    *("participants", "topic_likes", "topic_views", "trust_level", "automated", "about", "similar_to"),
)
_KEYS = {"title_keywords": "title", "exact_text": "exact"}
# These too, but each is a query.
_QUERY_PARAMETERS = ("topic_has", "topic_first", "topic_last", "author_has")

_date = partial(parameter, "", widget="date", group="Date range")
_subquery = partial(parameter, "", widget="query", group="Other posts")
_scope = partial(parameter, [], group="Scope")
_content = partial(parameter, [], group="Content")
_count = partial(parameter, "", group="Counts")


class ListOperation(ReadOperation):
    """The parameters and the reading that Post: list and Topic: list share."""

    runs_for_each = "distinct"
    query_parameters = ("query", *_QUERY_PARAMETERS)

    created_after: str = _date("Posted at or after this, such as 7 days ago or 2026-05-03.")
    created_before: str = _date("Posted before this. In a scheduled run, @now is the scheduled time.")
    topic_created_after: str = _date("The topic was started at or after this.")
    topic_created_before: str = _date("The topic was started before this.")
    categories: Names = _scope("In any of these categories.", widget="category")
    exclude_categories: Names = _scope("In none of these, nor below them.", widget="category")
    include_subcategories: bool = parameter(True, "Also the categories below those chosen.", group="Scope")
    tags: Names = _scope("With any of these tags.", widget="tag")
    exclude_tags: Names = _scope("With none of these tags.", widget="tag")
    topics: Names = _scope("In any of these topics, by id.", widget="topic")
    usernames: Names = _scope("By any of these members.", widget="member")
    groups: Names = _scope("By members of any of these groups.", widget="group")
    trust_level: str = parameter("", "The author's trust level, such as 0 or >=2.", group="Scope")
    automated: Literal["any", "yes", "no"] = parameter("any", "Whether a workflow posted it.", group="Scope")
    status: Names = parameter([], "The topic is in any of these states.", group="Status", options=STATUSES)
    keywords: Names = parameter([], "The post holds any of these words or phrases.", group="Text search")
    topic_keywords: Names = parameter([], "Some post of the topic holds any of these.", group="Text search")
    title_keywords: Names = parameter([], "The topic's title holds any of these.", group="Text search")
    exact_text: Names = parameter([], "The post holds any of these character for character.", group="Text search")
    about: str = parameter("", "The post is close in meaning to this text.", group="Search by meaning")
    similar_to: Names = parameter([], "It is close in meaning to any of these posts, by id.", group="Search by meaning")
    has: Names = _content("The post has any of these.", options=FEATURE_KINDS)
    links_to: Names = _content("It links to any of these sites, such as github.com.")
    mentions: Names = _content("It mentions any of these members.", widget="member")
    participants: str = _count("How many people have posted in the topic, such as 1, >=3 or 2..5.")
    topic_likes: str = _count("The likes of all the topic's posts, such as >=10.")
    topic_views: str = _count("The topic's views, such as >1000.")
    topic_has: str = _subquery("Some post of the topic matches this query.")
    topic_first: str = _subquery("The topic's first post matches this query.")
    topic_last: str = _subquery("The topic's last post, whispers aside, matches this query.")
    author_has: str = _subquery("The author wrote some post that matches this query.")
    order: str = parameter("", "It wins over the query's order.", group="Ordering", options=ORDERS)
    max_results: Id = parameter(200, "At most this many.", group="Limits", ge=1)
    offset: Id = parameter(0, "Skip this many first.", group="Limits")
    memory_cap_mb: float = parameter(MAX_CAP_MB, f"Stop at this size ({MAX_CAP_MB} at most).", group="Limits", gt=0)
    filters: dict[str, Names] = parameter(
        {}, 'Any other filters, such as a plugin\'s: `{"solved": ["no"]}`.', widget="filters", group="More filters"
    )
    query: str = parameter("", "A query, ANDed with the other parameters.", widget="query", group="Advanced")

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> Json:
        schema = super().model_json_schema(*args, **kwargs)
        # Plugins may add orders after this class is defined.
        schema["properties"]["order"]["options"] = list(registry.orders)
        return schema

    def queries(self) -> dict[str, Query]:
        queries = {"query": parse(self.query or "")}
        for name in _TERM_PARAMETERS:
            value = getattr(self, name)
            if not value:
                continue
            if (name, value) == ("automated", "any"):
                queries[name] = Query()
                continue
            values = [value] if isinstance(value, str) else value
            if name.endswith("keywords") and name not in self._computed:
                # As in the query language, typed commas separate alternatives.
                values = [piece for text in values for piece in split_values(text) or [text]]
            key = registry.built_in_key(_KEYS.get(name, name))
            queries[name] = term(key, *values, exact=name == "categories" and self.include_subcategories is False)
        texts = {name: getattr(self, name) or "" for name in _QUERY_PARAMETERS}
        queries |= {
            name: term(registry.built_in_key(name), parse(text)) for name, text in texts.items() if text.strip()
        }
        return queries | {"filters": all_of(term(key, *values) for key, values in (self.filters or {}).items())}

    @property
    def cap_bytes(self) -> int:
        return int(min(self.memory_cap_mb, MAX_CAP_MB) * 2**20)

    def item_format(self) -> ItemFormat:
        raise NotImplementedError

    def lists_one_per_topic(self) -> bool:
        return False

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterator[Json]:
        """Merge the lists of all input items into one, in which no post is repeated."""
        collector = ResultCollector(context, operations[0].cap_bytes)
        with time_limit(context.seconds_left):
            for operation in operations:
                posts_filter, limit = operation._build_filter(context)
                collector.add(posts_filter, operation.item_format(), limit, operation.lists_one_per_topic())
            context.summary |= collector.summary(posts_filter, is_only_list=len(operations) == 1)
        return collector.items()

    def _build_filter(self, context: Context) -> tuple[PostsFilter, int]:
        """Return an unlimited filter and the limit. The collector applies the limit, so that it notices truncation."""
        queries = self.queries()
        for name in sorted(self._computed.intersection(_TERM_PARAMETERS) - queries.keys()):
            if not name.startswith("exclude_"):
                raise NodeError(f"{name}: its expression gave nothing. Without it, the list would be wider than meant.")
            context.warn(f"{name}: its expression gave nothing, so it excludes nothing.")
        query = all_of(queries.values())
        limited = self.search(context, query)
        if {term("post_type", "whisper").root, term("post_type", "regular").root} <= set(conjuncts(query.root)):
            context.warn("The query asks for whispers, which post_type leaves out. Set post_type to all.")
        context.summary["query"] = str(query)
        unlimited = Query(
            query.root, tuple(directive for directive in query.directives if directive.key != "max_results")
        )
        return (
            PostsFilter(unlimited, limited.guardian, offset=self.offset, now=context.now, timezone=context.timezone),
            min(self.max_results, limited.limit or self.max_results),
        )


class ListPosts(ListOperation):
    """One item for each post, `{"post": {…}}`. Where a limit cuts the list, the log has a warning, and each item
    also has `truncated`, `truncation_reason`, `memory_cap_bytes` and `posts_returned`.
    """

    post_type: Literal["regular", "first", "reply", "all"] = parameter(
        "regular", "Whispers are left out, unless this is all.", group="Post type"
    )
    one_per_topic: bool = parameter(
        False, "Only each topic's first match, so that the limits count topics.", group="Post type"
    )
    include_raw: bool = parameter(True, "Include the Markdown.", group="Limits")
    include_cooked: bool = parameter(False, "Include the HTML.", group="Limits")

    def queries(self) -> dict[str, Query]:
        types = [] if self.post_type == "all" else ["regular"]
        if self.post_type in ("first", "reply"):
            types.append(self.post_type)
        return super().queries() | {"post_type": all_of(term("post_type", name) for name in types)}

    def lists_one_per_topic(self) -> bool:
        return self.one_per_topic

    def item_format(self) -> ItemFormat:
        options = {"include_raw": self.include_raw, "include_cooked": self.include_cooked}
        return ItemFormat(lambda post, _: {"post": post}, options)
