"""Choosing among the rules, for a page."""

from dataclasses import replace

from postsfilter.extensions.conditions import TopicHasText
from postsfilter.models import Post
from postsfilter.query.compiler import Junction, conjuncts
from postsfilter.query.planner import forms, thresholds
from postsfilter.query.planner.leads import (
    Lead,
    MentionsLead,
    StretchLead,
    TopicsLead,
    is_sized_at_once,
    leads,
    narrowest,
)
from postsfilter.query.planner.reading import check, first_of, plain
from postsfilter.query.planner.search import Search
from postsfilter.query.planner.topics import are_listed_in_order, by_topics
from postsfilter.query.planner.window import in_window

_WIDENING = 10


def page(search: Search, skipped: int, wanted: int) -> list[Post]:
    search = replace(search, wanted=wanted)
    if not wanted:
        return []
    if not (search.is_plannable and search.order.is_plannable) or skipped > thresholds.LARGEST_OFFSET:
        return plain(search, skipped)
    if skipped:
        passed = _first(replace(search, wanted=skipped, with_bodies=False))
        if len(passed) < skipped:
            return []
        search = replace(search, after=search.order.position(passed[-1]))
    return _first(search)


def _first(search: Search) -> list[Post]:
    search = search.within_range().with_mentions()
    if are_listed_in_order(search):
        return by_topics(search)
    if lead := narrowest(filter(is_sized_at_once, leads(search)), thresholds.VERY_FEW):
        return _follow(search, lead)
    size = search.wanted * thresholds.WINDOW_PER_POST
    # For topic_keywords, each post of a window brings its whole topic.
    if not any(isinstance(condition, TopicHasText) for condition in search.conditions):
        size = max(size, thresholds.FIRST_WINDOW)
    return _walk(search, size)


def _walk(search: Search, size: int) -> list[Post]:
    posts, rest = in_window(search, size)
    if rest is None:
        return posts
    return posts + _sparse(rest, size * rest.wanted // len(posts) if posts else None, size)


def _sparse(search: Search, walk: int | None = None, walked: int = 0) -> list[Post]:
    """Of the ways that look at few posts, or else at many, take the one that looks at the fewest.

    `walk` is how much further a window would have to go at the rate of the last, whose size was `walked`.
    """
    search = search.with_mentions()
    choices, choice = list(leads(search)), _choice_to_split(search)
    if walk is None or walk > thresholds.FEW:
        has_only_topics = walk is None and [type(lead) for lead in choices] == [TopicsLead]
        if not choice and (search.is_about_topics or has_only_topics):
            return by_topics(search)
        if search.topic_parts == [choice]:
            # To size the topics of an OR, the database would read them all.
            choices = [lead for lead in choices if not isinstance(lead, TopicsLead)]
        if lead := narrowest(choices, thresholds.FEW):
            return _follow(search, lead)
        if choice:
            return _by_branches(search, choice)
        if lead := narrowest(choices, min(walk or thresholds.MANY, thresholds.MANY), is_weighed=True):
            return _follow(search, lead)
    if walk is not None and walk <= thresholds.MANY:
        # Matches come in bursts, so the rate may mislead either way.
        return _walk(search, max(walked, min(walk * 2, walked * _WIDENING)))
    return by_topics(search) if search.topic_parts or search.topic_hints else plain(search)


def _follow(search: Search, lead: Lead) -> list[Post]:
    """The rule `lead`: list one term's posts through its index, and check them in order."""
    if isinstance(lead, MentionsLead):
        lead.mentions.list_all()
    if isinstance(lead, TopicsLead | MentionsLead):
        return by_topics(search.with_mentions())
    search.note("lead", f"took the candidates from {lead.name}")
    if isinstance(lead, StretchLead):
        return check(search, lead.candidates, is_walk=True)
    return first_of(search, lead.candidates)


def _choice_to_split(search: Search) -> Junction | None:
    most = thresholds.MOST_BRANCHES // search.branches
    choices = [part for part in search.parts if isinstance(part, Junction) and 0 < len(part.parts) <= most]
    return min(choices, key=lambda choice: len(choice.parts), default=None)


def _by_branches(search: Search, choice: Junction) -> list[Post]:
    """The rule `branches`: the first posts of an OR are among the first of each of its branches."""
    search.note("branches", f"split an OR into {len(choice.parts)}")
    order, others = search.order, tuple(part for part in search.parts if part is not choice)
    found: list[Post] = []
    # The first to fill the page leaves the others little to search, so the cheap ones go first.
    for branch in sorted(choice.parts, key=forms.cost):
        narrowed = replace(
            search,
            parts=(*others, *conjuncts(branch)),
            # Once the page is full, only a post before its last can change it.
            up_to=order.position(found[-1]) if len(found) == search.wanted else search.up_to,
            branches=search.branches * len(choice.parts),
        ).within_range()
        # A window has failed already, unless the branch begins elsewhere in the order.
        more = _sparse(narrowed) if narrowed.after == search.after else _first(narrowed)
        merged = {post.pk: post for post in found + more}.values()
        found = sorted(merged, key=order.position, reverse=order.descending)[: search.wanted]
    return found
