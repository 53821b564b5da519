"""Serialized posts and statistics, with what a page adds to them: links, highlights and bar sizes."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from postsfilter.errors import InvalidInput
from postsfilter.extensions.registry import registry
from postsfilter.models import Post
from postsfilter.query.matching_topics import TopicMatch
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.excerpts import Excerpts
from postsfilter.results.serializer import serialize_posts
from postsfilter.results.stats import Facet, Stats
from postsfilter.web.pages import Visit

_PERIOD_FORMATS = {"day": "j M Y", "week": "j M Y", "month": "M Y", "quarter": "M Y", "year": "Y", "decade": "Y"}


def posts_context(visit: Visit, posts: Sequence[Post]) -> list[dict[str, Any]]:
    rows = {post.pk: post for post in posts}
    serialized = serialize_posts(posts, visit.guardian, include_raw=False)
    for post in serialized:
        row = rows[post["id"]]
        post |= {"created": row.created_at, "whisper": row.whisper, "hidden": row.hidden, "closed": row.topic.closed}
        # A plugin's field whose value is True, such as an accepted answer, is shown as a badge.
        post["marks"] = [name.replace("_", " ") for name in registry.fields if post[name] is True]
        is_on_host = post["post_url"] != row.url
        post["link"] = post["post_url"] if is_on_host else post_link(visit, post, row.number)
    return serialized


def post_link(visit: Visit, post: dict[str, Any], number: int) -> str:
    return visit.url("topic", unquote(post["topic_slug"]).replace("\n", " "), post["topic_id"], number)


def add_highlights(posts: list[dict[str, Any]], posts_filter: PostsFilter) -> list[dict[str, Any]]:
    excerpts = Excerpts(posts_filter)
    for post in posts:
        post |= {"title_pieces": excerpts.of_title(post), "text_pieces": excerpts.of_text(post)}
    return posts


def topics_context(visit: Visit, matches: Sequence[TopicMatch]) -> list[dict[str, Any]]:
    """Each topic's first match, with the topic's counts."""
    by_post_id = {match.post.pk: match for match in matches}
    posts = posts_context(visit, [match.post for match in matches])
    for post in posts:
        match = by_post_id[post["id"]]
        post |= {"match_count": match.match_count, "topic_replies": match.post.topic.reply_count}
    return posts


def explorer_url(visit: Visit, name: str = "explorer", **parameters: Any) -> str:
    """A URL that keeps the choice between posts and topics."""
    return visit.url(name, **parameters, show="topics" if shows_topics(visit) else None)


def shows_topics(visit: Visit) -> bool:
    show = visit.request.GET.get("show") or "posts"
    if show not in ("posts", "topics"):
        raise InvalidInput("The parameter show takes posts or topics.")
    return show == "topics"


def stats_context(visit: Visit, stats: Stats) -> dict[str, Any]:
    peak = max((period.count for period in stats.over_time), default=1)
    width = 100 / max(len(stats.over_time), 1)
    bars = [
        {
            "period": period,
            "link": explorer_url(visit, q=period.query),
            "x": f"{number * width + width * 0.1:.2f}",
            "width": f"{width * 0.8:.2f}",
            "y": f"{100 - 100 * period.count / peak:.2f}",
            "height": f"{100 * period.count / peak:.2f}",
        }
        for number, period in enumerate(stats.over_time)
    ]
    groups = {"Categories": stats.categories, "Tags": stats.tags, "Authors": stats.authors}
    return {
        "interval": stats.interval,
        "date_format": _PERIOD_FORMATS[stats.interval],
        "peak": f"{peak:,}",
        "bars": bars,
        "facets": {heading: _facets_context(visit, facets) for heading, facets in groups.items() if facets},
    }


def _facets_context(visit: Visit, facets: list[Facet]) -> list[dict[str, Any]]:
    return [
        {
            "name": facet.name,
            "count": f"{facet.count:,}",
            "share": round(100 * facet.count / facets[0].count),
            "link": explorer_url(visit, q=facet.query),
        }
        for facet in facets[:8]
    ]
