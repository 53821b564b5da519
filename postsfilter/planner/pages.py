"""Choosing among the rules, for a page."""

from dataclasses import replace

from postsfilter.compiler import Junction, conjuncts, literals
from postsfilter.conditions import TopicHasText
from postsfilter.models import Post
from postsfilter.planner import thresholds
from postsfilter.planner.leads import (
    IndexLead,
    Lead,
    TextLead,
    TopicsLead,
    TopicTextLead,
    leads,
    narrowest,
    with_topics_listed,
)
from postsfilter.planner.search import Search
from postsfilter.planner.topics import by_topics
from postsfilter.planner.window import in_window


def page(search: Search, skipped: int, wanted: int) -> list[Post]:
    if not wanted:
        return []
    if not search.is_plannable or skipped > thresholds.LARGEST_OFFSET:
        return _plain(search, skipped, wanted)
    search = _with_rare_mentions_listed(search)
    if skipped:
        passed = _first(replace(search, wanted=skipped, with_bodies=False))
        if len(passed) < skipped:
            return []
        search = replace(search, after=search.order.position(passed[-1]))
    return _first(replace(search, wanted=wanted))


def _with_rare_mentions_listed(search: Search) -> Search:
    for term in [term for part in search.parts for term in literals(part)]:
        if isinstance(term.condition, TopicHasText) and narrowest([TopicTextLead(term, term.condition)], thresholds.FEW):
            search = with_topics_listed(search, term, term.condition)
    return search


def _first(search: Search) -> list[Post]:
    if search.on_column("id") or search.on_column("topic_id"):
        if lead := narrowest([each for each in leads(search) if isinstance(each, IndexLead)], thresholds.FEW):
            return _follow(search, lead)
    size = max(thresholds.FIRST_WINDOW, search.wanted * thresholds.WINDOW_PER_POST)
    posts, is_whole = in_window(search, size)
    if is_whole:
        return posts
    # At the rate seen so far, with half as much to spare.
    walk = size * search.wanted * 3 // (2 * len(posts)) if posts else None
    return _sparse(search, walk, thresholds.MOST_BRANCHES)


def _sparse(search: Search, walk: int | None, branches_left: int) -> list[Post]:
    """Of the ways that look at few posts, or else at many, take the one that looks at the fewest."""
    choices = list(leads(search))
    choice = _choice_to_split(search, branches_left)
    if walk is None or walk > thresholds.FEW:
        if not choice and len(search.topic_parts) == len(search.parts):
            return by_topics(search)
        if lead := narrowest(choices, thresholds.FEW):
            return _follow(search, lead)
        if choice:
            return _by_branches(search, choice, branches_left)
        if lead := narrowest(choices, min(walk or thresholds.MANY, thresholds.MANY)):
            return _follow(search, lead)
    if walk is not None and walk <= thresholds.MANY:
        posts, is_whole = in_window(search, walk)
        return posts if is_whole else _sparse(search, None, branches_left)
    return by_topics(search) if search.topic_parts else _plain(search, 0, search.wanted)


def _follow(search: Search, lead: Lead) -> list[Post]:
    """The rule `lead`: list one term's posts through its index, and check them in order."""
    if isinstance(lead, TopicsLead):
        return by_topics(search)
    if isinstance(lead, TopicTextLead):
        return by_topics(with_topics_listed(search, lead.part, lead.condition))
    search.note("lead", f"took the candidates from the index on {lead.name}")
    return search.first_of(lead.candidates, search.wanted)


def _choice_to_split(search: Search, branches_left: int) -> Junction | None:
    choices = [part for part in search.parts if isinstance(part, Junction) and 0 < len(part.parts) <= branches_left]
    return min(choices, key=lambda choice: len(choice.parts), default=None)


def _by_branches(search: Search, choice: Junction, branches_left: int) -> list[Post]:
    """The rule `branches`: the first posts of an OR are among the first of each of its branches."""
    search.note("branches", f"split an OR into {len(choice.parts)}")
    others = tuple(part for part in search.parts if part is not choice)
    found: list[Post] = []
    for branch in choice.parts:
        # Once the page is full, only a post before its last can change it.
        up_to = search.order.position(found[-1]) if len(found) == search.wanted else search.up_to
        narrowed = replace(search, parts=(*others, *conjuncts(branch)), up_to=up_to)
        more = _sparse(narrowed, None, branches_left // len(choice.parts))
        merged = {post.pk: post for post in found + more}.values()
        found = sorted(merged, key=search.order.position, reverse=search.order.descending)[: search.wanted]
    return found


def _plain(search: Search, skipped: int, wanted: int) -> list[Post]:
    search.note("plain", "ran the query as search() does")
    return list(search.loaded(search.plain()).order_by(*search.order.order_by)[skipped : skipped + wanted])
