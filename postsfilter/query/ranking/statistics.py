"""How many of the posts that an actor may see have each keyword."""

from dataclasses import dataclass, replace

from postsfilter.db.expressions import in_ids
from postsfilter.query import planner
from postsfilter.query.planner import fetch
from postsfilter.query.ranking import limits
from postsfilter.text import search as text
from postsfilter.text.analyser import Keyword
from postsfilter.text.bm25 import KeywordCounter

# A keyword that is in fewer posts of the sample than this may be there by chance.
_MIN_SAMPLED = 2


@dataclass(frozen=True)
class Statistics:
    posts: int
    average_length: float
    # For each keyword, the number of posts that have it: counted if it is rare, and otherwise estimated.
    frequencies: list[float]
    # The ids of those posts, for each rare keyword, by its number.
    rare: dict[int, list[int]]


def gather(search: planner.Search, keywords: list[Keyword], counter: KeywordCounter) -> Statistics:
    everything = replace(search, parts=(), scope=None)
    posts = planner.count(everything, None)
    if not keywords:
        return Statistics(posts, 1, [], {})
    sample = [counter.count(*fetch.text_of(post)[1:]) for post in planner.page(everything, 0, limits.SAMPLE)]
    frequencies: list[float] = []
    rare = {}
    for number, keyword in enumerate(keywords):
        sampled = sum(counts.frequencies[number] > 0 for counts in sample)
        estimate = sampled * posts / max(len(sample), 1)
        may_be_rare = sampled < _MIN_SAMPLED or estimate <= limits.WITH_RARE_KEYWORDS
        post_ids = _list_visible(everything, keyword) if may_be_rare and len(sample) < posts else None
        if post_ids is not None:
            rare[number] = post_ids
            frequencies.append(len(post_ids))
        else:
            frequencies.append(max(estimate, limits.WITH_RARE_KEYWORDS) if len(sample) < posts else estimate)
    average_length = sum(counts.length for counts in sample) / max(len(sample), 1)
    return Statistics(posts, max(average_length, 1), frequencies, rare)


def _list_visible(everything: planner.Search, keyword: Keyword) -> list[int] | None:
    """The visible posts that have the keyword, or None if they are too many. Hidden ones only cost time."""
    size = fetch.with_spares(limits.WITH_RARE_KEYWORDS)
    while True:
        listed = text.list_candidates((keyword,), size)
        visible = fetch.list_ids(everything, in_ids("id", set(listed)))
        if len(visible) > limits.WITH_RARE_KEYWORDS:
            return None
        if len(listed) < size:
            return visible
        size *= 4
