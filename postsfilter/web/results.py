"""Serialized posts and statistics, with what a page adds to them: links, highlights and bar sizes."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from postsfilter.content import markup
from postsfilter.extensions.conditions import HasCharacters, HasText, TopicHasText
from postsfilter.extensions.registry import registry
from postsfilter.models import Post
from postsfilter.query.compiler import Resolved, literals
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.serializer import serialize_posts
from postsfilter.results.stats import Facet, Stats
from postsfilter.text.analyser import Phrase
from postsfilter.text.highlight import snippet
from postsfilter.text.labels import without_title_labels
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
    phrases = list(_searched_phrases(posts_filter.resolution.tree))
    title_phrases = list(map(without_title_labels, phrases))
    language = posts_filter.guardian.access.forum.index_language
    for post in posts:
        text = markup.plain_text(post["cooked"][:100_000]) if phrases else post["excerpt"]
        post["title_pieces"] = snippet(post["topic_title"], title_phrases, language, markup.EXCERPT_CHARACTERS)
        post["text_pieces"] = snippet(text, phrases, language, markup.EXCERPT_CHARACTERS)
    return posts


def _searched_phrases(node: Resolved) -> Iterator[Phrase]:
    for literal in literals(node):
        if isinstance(literal.condition, HasText | TopicHasText | HasCharacters) and not literal.negated:
            yield from literal.condition.phrases


def stats_context(visit: Visit, stats: Stats) -> dict[str, Any]:
    peak = max((period.count for period in stats.over_time), default=1)
    width = 100 / max(len(stats.over_time), 1)
    bars = [
        {
            "period": period,
            "link": visit.url("explorer", q=period.query),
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
            "link": visit.url("explorer", q=facet.query),
        }
        for facet in facets[:8]
    ]
