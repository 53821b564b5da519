"""The dashboard's cards. Each is one summary, shown as a few figures and a chart or as lists."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from django.utils.functional import cached_property

from postsfilter.language import Query, term
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.stats import compute_stats
from postsfilter.results.summary import (
    EmptyPeriod,
    answer_query,
    built_in_term,
    format_change,
    format_figure,
    summarize,
)
from postsfilter.saved_filters.queries import saved_query
from postsfilter.web.dashboard.selection import Selection
from postsfilter.web.examples import find_staff
from postsfilter.web.pages import Visit
from postsfilter.web.results import posts_context

Context = dict[str, Any]
_LISTED = 5


@dataclass(frozen=True)
class _Figure:
    label: str
    # The count of the posts that the figure opens, and how to name them if they are not the figure itself.
    behind: str
    noun: str = ""


_FIGURES = {
    "posts": _Figure("Posts", "posts"),
    "topics": _Figure("Topics started", "topics"),
    "authors": _Figure("Authors", "posts", "post"),
    "likes": _Figure("Likes", "liked_posts", "liked post"),
    "new_authors": _Figure("New authors", "new_author_posts", "post"),
    "unanswered_topics": _Figure("Unanswered", "unanswered_topics"),
    "answered_share": _Figure("Answered", "answered_topics", "answered topic"),
    "solved_share": _Figure("Solved", "solved_topics", "topic"),
    "first_reply_median_seconds": _Figure("Median wait", "answered_topics", "answered topic"),
    "first_reply_p90_seconds": _Figure("90% within", "answered_topics", "answered topic"),
}


def _checked(query: Query | str, guardian: Guardian) -> PostsFilter:
    """The added terms can take a valid query past a limit, and it would then match nothing."""
    posts_filter = PostsFilter(query, guardian)
    posts_filter.raise_for_errors()
    return posts_filter


@dataclass
class Source:
    """Reads the figures for the cards of one request."""

    visit: Visit
    selection: Selection

    def summarize(self, query: Query, *, rising: bool = False) -> Context:
        return summarize(
            self.filter(query & self.selection.dates),
            group_by=None if rising else self.selection.interval,
            compare="previous",
            replied_by=self.selection.repliers.query,
            rising=rising,
            group_queries=True,
        )

    @cached_property
    def overall(self) -> Context:
        return self.summarize(Query())

    def filter(self, query: Query) -> PostsFilter:
        return _checked(self.selection.posts.query & query, self.visit.guardian)

    def link(self, query: str) -> str:
        return self.visit.url("explorer", q=query)

    def figures(self, summary: Context, *names: str) -> Context:
        """The named figures with their trends, and a chart of the first."""
        totals, previous = summary["totals"], summary["previous"]["totals"]
        figures = [
            {
                **self._open(name, totals, summary["queries"]),
                "label": _FIGURES[name].label,
                "change": format_change(name, totals[name], previous[name]),
                "previous": None if previous[name] is None else format_figure(name, previous[name]),
            }
            for name in names
            if _FIGURES[name].behind in summary["queries"]
        ]
        period = [datetime.fromisoformat(summary[name]) for name in ("start", "end")]
        return {
            "figures": figures,
            "chart": self._chart(summary["groups"], names[0]),
            "own_period": None if period == self.selection.bounds else period,
        }

    def all_time(self, label: str, posts_filter: PostsFilter) -> Context:
        return {"label": label, "value": f"{posts_filter.count():,}", "link": self.link(str(posts_filter.query))}

    def _open(self, name: str, values: Context, queries: dict[str, str]) -> Context:
        figure = _FIGURES[name]
        count = values[figure.behind]
        return {
            "value": format_figure(name, values[name]),
            "link": self.link(queries[figure.behind]),
            "behind": figure.noun and f"{count:,} {figure.noun}{'' if count == 1 else 's'}",
        }

    def _chart(self, groups: list[Context], name: str) -> Context:
        peak = max((group[name] or 0 for group in groups), default=0)
        width = 100 / max(len(groups), 1)
        bars = [
            {
                **self._open(name, group, group["queries"]),
                "day": date.fromisoformat(group["name"]),
                "x": f"{(number + 0.1) * width:.2f}",
                "y": f"{100 - (height := max(100 * group[name] / peak, 1.5)):.2f}",
                "height": f"{height:.2f}",
            }
            for number, group in enumerate(groups)
            if group[name]
        ]
        return {
            "title": f"{_FIGURES[name].label}, by {self.selection.interval}",
            "peak": format_figure(name, peak) if peak else "",
            "bars": bars,
            "bar_width": f"{0.8 * width:.2f}",
            "ends": [date.fromisoformat(group["name"]) for group in (*groups[:1], *groups[1:][-1:])],
        }


@dataclass(frozen=True)
class Card:
    key: str
    title: str
    read: Callable[[Source], Context] = field(repr=False)
    # Cards with the same group are fetched in one request, because they share a summary.
    group: str
    note: str = ""
    saved: SavedFilter | None = None


def _unanswered(source: Source) -> Context:
    answers = answer_query(source.selection.repliers.query)
    open_topics = term("status", "open")
    waiting = term("post_type", "first") & open_topics & ~built_in_term("topic_has", answers)
    context = source.figures(source.summarize(open_topics), "unanswered_topics")
    context["figures"].append(source.all_time("Of all time", source.filter(waiting)))
    posts = source.filter(waiting & source.selection.dates).page(_LISTED).posts
    return context | {"posts": posts_context(source.visit, posts), "repliers": _describe_repliers(source)}


def _describe_repliers(source: Source) -> Context:
    """Whose replies count, and the link that switches between anyone's and the staff's."""

    def link(query: Query) -> str:
        return source.visit.url("dashboard", **source.selection.parameters | {"replied_by": str(query)})

    if query := str(source.selection.repliers.query):
        return {"query": query, "link": link(Query())}
    staff = find_staff(source.visit.guardian)
    return {"link": None if staff is None else link(staff)}


def _first_reply(source: Source) -> Context:
    names = ("first_reply_median_seconds", "first_reply_p90_seconds", "answered_share", "solved_share")
    return source.figures(source.overall, *names) | {"repliers": _describe_repliers(source)}


def _newcomers(source: Source) -> Context:
    their_posts = _checked(source.overall["queries"]["new_author_posts"], source.visit.guardian)
    people = compute_stats(their_posts).authors[:_LISTED]
    listed = [{"name": each.name, "posts": each.count, "link": source.link(each.query)} for each in people]
    return source.figures(source.overall, "new_authors", "authors") | {"people": listed}


def _trending(source: Source) -> Context:
    rising = source.summarize(Query(), rising=True)["rising"]
    lists = {
        kind: [entry | {"link": source.link(entry["query"])} for entry in rising[kind]]
        for kind in ("tags", "words", "topics")
    }
    return {"rising": lists, "word_sample": rising["word_sample"]}


BUILT_IN_CARDS = (
    Card("unanswered", "Unanswered queue", _unanswered, "unanswered", "Open topics that still wait for a reply."),
    Card("first-reply", "Time to first reply", _first_reply, "overall", "For the topics started in the period."),
    Card("newcomers", "Newcomers", _newcomers, "overall", "People who had never posted before the period."),
    Card("activity", "Activity", lambda source: source.figures(source.overall, "posts", "topics", "likes"), "overall"),
    Card("trending", "Trending", _trending, "trending", "What rose most: posts now, and in the period before."),
)


def saved_card(saved: SavedFilter) -> Card:
    def read(source: Source) -> Context:
        query = saved_query(saved, source.visit.guardian)
        everything = source.filter(query)
        context: Context = {"warnings": PostsFilter(query, source.visit.guardian).warnings}
        try:
            context |= source.figures(source.summarize(query), "posts", "topics", "first_reply_median_seconds")
        except EmptyPeriod:
            context |= {"figures": [], "is_outside_period": True}
        else:
            parameters = source.selection.parameters | {"q": str(everything.query)}
            context["details_link"] = source.visit.url("dashboard", **parameters)
        context["figures"].append(source.all_time("Posts of all time", everything))
        return context

    key = f"saved-{saved.pk}"
    return Card(key, saved.name, read, key, saved=saved)
