"""The tags, topics and words that rose most from one period to the next."""

from collections import Counter
from math import sqrt
from typing import Any

from postsfilter.db.expressions import in_ids
from postsfilter.language import Query, term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.facets import narrow_query, rank, top_labels
from postsfilter.results.summary.sql import Aggregates
from postsfilter.results.summary.variants import count_narrowed
from postsfilter.results.summary.words import sample_words

MAX_RISING = 10
_MIN_POSTS, _MIN_WORD_POSTS = 2, 3
# Each of these words costs two exact counts.
_WORD_CANDIDATES = 12
# A word that this share of the earlier posts had is no news. This leaves out other languages' stop words.
_COMMON_SHARE = 0.2


def rise(count: int, previous: float) -> float:
    """The increase in standard deviations of chance, so 40 after 10 beats both 2 after 0 and 1,030 after 1,000."""
    return (count - previous) / sqrt(count + previous)


def find_rising(later: PostsFilter, now: Aggregates, earlier: PostsFilter, before: Aggregates) -> dict[str, Any]:
    def scores(kind: str) -> dict[int, float]:
        pairs = ((key, count, before.subjects[kind].get(key, 0)) for key, count in now.subjects[kind].items())
        return {key: rise(count, previous) for key, count, previous in pairs if count >= max(_MIN_POSTS, previous + 1)}

    def subject(kind: str, key: int, name: str, narrowing: Query) -> dict[str, Any]:
        count, previous = now.subjects[kind][key], before.subjects[kind].get(key, 0)
        return {"id": key, **_entry(later, name, narrowing, count, previous, rise(count, previous))}

    tags, _ = top_labels(later.guardian, "tag", scores("tag"), MAX_RISING)
    topic_scores = scores("topic")
    topic_ids = rank(topic_scores, topic_scores)[:MAX_RISING]
    titles = dict(later.guardian.topics().filter(in_ids("id", topic_ids)).values_list("id", "title"))
    return {
        "tags": [subject("tag", tag.id, tag.name, tag.narrowing) for tag in tags],
        "topics": [subject("topic", key, titles[key], term("topic", key)) for key in topic_ids if key in titles],
        **_rising_words(later, now.sums[None].posts, earlier, before.sums[None].posts),
    }


def _rising_words(later: PostsFilter, total: int, earlier: PostsFilter, previous_total: int) -> dict[str, Any]:
    """Pick candidates from a sample of each period, and then count those exactly."""
    if not total or not previous_total:
        return {"words": [], "word_sample": None}
    now, before = sample_words(later), sample_words(earlier)
    estimates = Counter[str]()
    for stem, count in sorted(now.posts_by_stem.items()):
        share = before.posts_by_stem[stem] / max(before.size, 1)
        if count >= _MIN_WORD_POSTS and share < _COMMON_SHARE and count > share * now.size:
            estimates[now.spellings[stem]] = round(1000 * rise(count, share * now.size))
    words = []
    for word, _ in estimates.most_common(_WORD_CANDIDATES):
        narrowing = term("keywords", word)
        count, previous = count_narrowed(later, narrowing), count_narrowed(earlier, narrowing)
        # When the whole forum grows, every word does. So a word must outgrow the posts.
        expected = previous * max(total / previous_total, 1)
        if count > expected:
            words.append(_entry(later, word, narrowing, count, previous, rise(count, expected)))
    is_sampled = now.size < total or before.size < previous_total
    return {
        "words": sorted(words, key=lambda entry: (-entry["score"], entry["name"]))[:MAX_RISING],
        "word_sample": {"posts": now.size, "previous_posts": before.size} if is_sampled else None,
    }


def _entry(later: PostsFilter, name: str, narrowing: Query, count: int, previous: int, score: float) -> dict[str, Any]:
    query = narrow_query(later, narrowing, count)
    return {"name": name, "posts": count, "previous_posts": previous, "score": round(score, 3), "query": query}
