"""The one serializer for posts. Everything that returns or exports a post uses it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from postsfilter.content import markup
from postsfilter.extensions.fields import CORE_FIELDS, LATER_FIELDS
from postsfilter.extensions.registry import registry
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.results import post_context
from postsfilter.results.post_links import PostLinks


def field_names() -> list[str]:
    """Return a serialized post's keys, in order."""
    return list(dict.fromkeys([*CORE_FIELDS, *registry.fields, *LATER_FIELDS]))


def serialize_posts(
    posts: Iterable[Post],
    guardian: Guardian | None = None,
    *,
    include_raw: bool = True,
    include_cooked: bool = True,
    default_base_url: str = "",
) -> list[dict[str, Any]]:
    """Return posts as JSON-ready dicts, in a constant number of queries. Posts the guardian may not see are left out.

    `default_base_url`, such as a request's, is used as this site's URL if POSTSFILTER_BASE_URL is not set.
    """
    guardian = (guardian or Guardian()).snapshot()
    posts, usernames = post_context.keep_visible(list(posts), guardian.access)
    categories: dict[int | None, str] = {row.id: row.name for row in guardian.categories()}
    category_slugs: dict[int | None, str] = {row.id: row.slug for row in guardian.categories()}
    tags = post_context.load_tag_names({post.topic_id for post in posts}, guardian.access)
    reply_counts = post_context.count_replies(posts)
    visible_parents = post_context.find_visible_parents(posts, guardian.access)
    plugin_fields = {name: get_values(posts, guardian) for name, get_values in registry.fields.items()}

    links = PostLinks(guardian.access.forum, default_base_url)
    serialized = []
    for post in posts:
        topic = post.topic
        post_url, url = links.urls(post, category_slugs.get(topic.category_id, ""))
        fields = {
            "id": post.pk,
            "topic_id": topic.pk,
            "topic_title": topic.title,
            "topic_slug": topic.slug,
            "post_number": post.number,
            "post_url": post_url,
            "username": usernames.get(post.author_id),
            "user_id": post.author_id,
            "created_at": format_time(post.created_at),
            "updated_at": format_time(post.updated_at),
            **({"raw": post.raw} if include_raw else {}),
            **({"cooked": links.rewrite_cooked(post)} if include_cooked else {}),
            "excerpt": markup.excerpt(post.cooked),
            "like_count": post.like_count,
            "reply_count": reply_counts.get((topic.pk, post.number), 0),
            "score": post.score,
            "category_id": topic.category_id,
            "category_name": categories.get(topic.category_id),
            "tags": sorted(tags[topic.pk]),
            "close_reason": topic.close_reason,
        }
        fields |= {name: values.get(post.pk) for name, values in plugin_fields.items()}
        fields.setdefault("url", url)
        fields.setdefault(
            "reply_to_post_number", post.reply_to if (topic.pk, post.reply_to) in visible_parents else None
        )
        fields.setdefault("whisper", post.whisper)
        fields.setdefault("hidden", post.hidden)
        serialized.append(fields)
    return serialized


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
