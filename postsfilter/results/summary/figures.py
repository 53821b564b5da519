"""What each figure means, as a number and as the query for the posts behind it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from postsfilter.extensions.registry import registry
from postsfilter.language import Query, term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.facets import narrow_query
from postsfilter.results.summary.comparison import date_value
from postsfilter.results.summary.sql import Sums

FIRST_POSTS = term("post_type", "first")


def built_in_term(key: str, value: str | Query) -> Query:
    return term(registry.built_in_key(key), value)


def answer_query(replied_by: Query) -> Query:
    """Matches the replies that answer a topic: open ones, written by hand, by someone other than its starter."""
    is_open_reply = term("post_type", "reply") & term("post_type", "regular")
    return is_open_reply & built_in_term("self_reply", "no") & built_in_term("automated", "no") & replied_by


@dataclass(frozen=True)
class Criteria:
    """What makes a topic answered, and what gives it a solution."""

    answers: Query
    # None if no plugin knows of solutions.
    with_solution: Query | None

    def figures(self, sums: Sums) -> dict[str, Any]:
        solved_topics = None if self.with_solution is None else sums.solved_topics
        return {
            "posts": sums.posts,
            "topics": sums.topics,
            "active_topics": sums.active_topics,
            "authors": sums.authors,
            "new_authors": sums.new_authors,
            "new_author_posts": sums.new_author_posts,
            "likes": sums.likes,
            "liked_posts": sums.liked_posts,
            "answered_topics": sums.answered_topics,
            "unanswered_topics": sums.topics - sums.answered_topics,
            "answered_share": _share(sums.answered_topics, sums.topics),
            "solved_topics": solved_topics,
            "solved_share": _share(solved_topics, sums.topics),
            "first_reply_median_seconds": _percentile(sums, 50),
            "first_reply_p90_seconds": _percentile(sums, 90),
        }

    def queries(self, posts_filter: PostsFilter, group: Query, sums: Sums, since: datetime | None) -> dict[str, str]:
        """For each figure that is a number of posts, a query that matches exactly those."""
        has_answer = built_in_term("topic_has", self.answers)
        narrowings = {
            "posts": Query(),
            "topics": FIRST_POSTS,
            "new_author_posts": _by_new_author(since and date_value(since, posts_filter.timezone)),
            "liked_posts": term("likes", ">0"),
            "answered_topics": FIRST_POSTS & has_answer,
            "unanswered_topics": FIRST_POSTS & ~has_answer,
        }
        if self.with_solution is not None:
            narrowings["solved_topics"] = FIRST_POSTS & self.with_solution
        figures = self.figures(sums)
        return {name: narrow_query(posts_filter, group & each, figures[name]) for name, each in narrowings.items()}


def _by_new_author(since: date | None) -> Query:
    if since is None:
        return built_in_term("author_has", Query())
    # The first term leaves out the posts that have no author.
    return built_in_term("author_has", term("after", since)) & ~built_in_term("author_has", term("before", since))


def _share(part: int | None, whole: int) -> float | None:
    return None if part is None or not whole else part / whole


def _percentile(sums: Sums, percent: int) -> float | None:
    """Interpolate between the two nearest waits. It is done here, in whole numbers, so both databases agree."""
    if not sums.answered_topics:
        return None
    place, hundredths = divmod((sums.answered_topics - 1) * percent, 100)
    low = sums.waits[place]
    return (low * (100 - hundredths) + sums.waits.get(place + 1, low) * hundredths) / 100_000_000
