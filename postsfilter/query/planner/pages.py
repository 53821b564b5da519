"""Choosing the strategy for a page."""

from dataclasses import replace

from postsfilter.extensions.conditions import TopicHasText
from postsfilter.models import Post
from postsfilter.query.compiler import Junction, conjuncts
from postsfilter.query.planner import candidates, fetch, predicates, ranges, thresholds
from postsfilter.query.planner.candidates import CandidateSource, IndexSource, MentionsSource, TopicsSource
from postsfilter.query.planner.search import Search
from postsfilter.query.planner.topics import has_topic_index, load_by_topics
from postsfilter.query.planner.window import scan_window, walked_author
from postsfilter.query.related import Related

_MAX_WINDOW_GROWTH = 10


def page(search: Search, offset: int, limit: int) -> list[Post]:
    if not limit:
        return []
    search = replace(search, limit=limit)
    if not (search.is_plannable and search.order.is_plannable) or offset > thresholds.MAX_OFFSET:
        return fetch.load_plain(search, offset)
    if offset:
        skipped = _load_page(replace(search, limit=offset, with_bodies=False))
        if len(skipped) < offset:
            return []
        search = replace(search, after=search.order.position(skipped[-1]))
    return _load_page(search)


def _load_page(search: Search) -> list[Post]:
    """Use an index that is sure to be quick, if there is one. Otherwise hope that matches are common."""
    search = search.narrow_keyset().with_topic_ids()
    if has_topic_index(search):
        return load_by_topics(search)
    cheap_sources = filter(candidates.is_cheap_to_estimate, candidates.find_sources(search))
    if source := candidates.smallest(cheap_sources, thresholds.VERY_FEW_POSTS):
        return _load_from_source(search, source)
    size = search.limit * thresholds.WINDOW_PER_POST
    # Keep the window small for topic_keywords, which searches the whole topic of each post in it.
    if not any(isinstance(condition, TopicHasText) for condition in search.conditions):
        size = max(size, thresholds.FIRST_WINDOW)
    return _load_from_window(search, size)


def _load_from_window(search: Search, size: int) -> list[Post]:
    posts, rest = scan_window(search, size)
    if rest is None:
        return posts
    return posts + _load_rare_matches(rest, size * rest.limit // len(posts) if posts else None, size)


def _load_rare_matches(search: Search, posts_to_scan: int | None = None, last_window: int = 0) -> list[Post]:
    """A window did not fill the page. Pick the strategy estimated to scan the fewest posts.

    `posts_to_scan` is how far windows would have to go on at the last one's rate of matches: None if it had none.
    """
    search = search.with_topic_ids()
    sources = list(candidates.find_sources(search))
    or_node = _find_or_to_split(search)
    narrows_topics = search.topic_parts or ranges.topic_bounds_filter(search.parts)
    if posts_to_scan is None or posts_to_scan > thresholds.FEW_POSTS:
        has_related = any(isinstance(condition, Related) for condition in search.required_conditions)
        has_only_topics = posts_to_scan is None and list(map(type, sources)) == [TopicsSource] and not has_related
        if not or_node and (search.tests_only_topics or has_only_topics):
            return load_by_topics(search)
        if search.topic_parts == [or_node]:
            # To estimate the topics of an OR, the database would read them all.
            sources = [source for source in sources if not isinstance(source, TopicsSource)]
        if source := candidates.smallest(sources, thresholds.FEW_POSTS):
            return _load_from_source(search, source)
        if or_node:
            return _load_by_branches(search, or_node)
        # The next window would be twice as long as the estimate.
        max_posts = min(2 * (posts_to_scan or search.state.many_posts), search.state.many_posts)
        if listed := candidates.list_related(search, max_posts // thresholds.TEXT_WEIGHT):
            return _load_rare_matches(listed)
        if narrows_topics:
            # A keyword that no topic has been checked for is not why the window failed.
            sources = [each for each in sources if not isinstance(each, MentionsSource) or each.mentions.checked_ids]
        if source := candidates.smallest(sources, max_posts, weighted=True):
            return _load_from_source(search, source)
    if posts_to_scan is not None and posts_to_scan <= search.state.many_posts:
        # Matches come in bursts, so the rate may mislead either way.
        return _load_from_window(search, max(last_window, min(posts_to_scan * 2, last_window * _MAX_WINDOW_GROWTH)))
    return load_by_topics(search) if narrows_topics else fetch.load_plain(search)


def _load_from_source(search: Search, source: CandidateSource) -> list[Post]:
    """The rule `lead`: list one term's posts through its index, and check them in order."""
    if isinstance(source, MentionsSource):
        source.mentions.list_all()
    if isinstance(source, TopicsSource | MentionsSource):
        return load_by_topics(search.with_topic_ids())
    search.log("lead", f"took the candidates from {source.name}")
    if isinstance(source, IndexSource) and source.is_keyset_range:
        return fetch.load_matches(search, source.candidates, walk_index=True)
    return fetch.load_in_batches(search, source.candidates)


def _find_or_to_split(search: Search) -> Junction | None:
    max_branches = thresholds.MAX_BRANCHES // search.branches
    or_nodes = [part for part in search.parts if isinstance(part, Junction) and 0 < len(part.parts) <= max_branches]
    return min(or_nodes, key=lambda node: len(node.parts), default=None)


def _load_by_branches(search: Search, or_node: Junction) -> list[Post]:
    """The rule `branches`: the first posts of an OR are among the first posts of its branches, so merge those."""
    search.log("branches", f"split an OR into {len(or_node.parts)}")
    other_parts = [part for part in search.parts if part is not or_node]
    posts: list[Post] = []
    # The first branch to fill the page leaves the others little to search, so the cheap ones go first.
    for branch in sorted(or_node.parts, key=predicates.cost):
        narrowed = replace(
            search,
            parts=(*other_parts, *conjuncts(branch)),
            # Once the page is full, only a post before its last can change it.
            up_to=search.order.position(posts[-1]) if len(posts) == search.limit else search.up_to,
            branches=search.branches * len(or_node.parts),
        ).narrow_keyset()
        # A window has already failed here. Try another only if it would hold other posts.
        is_same_window = narrowed.after == search.after and walked_author(narrowed) == walked_author(search)
        branch_posts = _load_rare_matches(narrowed) if is_same_window else _load_page(narrowed)
        merged = {post.pk: post for post in posts + branch_posts}.values()
        posts = sorted(merged, key=search.order.position, reverse=search.order.descending)[: search.limit]
    return posts
