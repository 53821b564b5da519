"""The one serializer for posts. Everything that returns or exports a post uses it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.db.models import Count, Q

from postsfilter.content import markup
from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import in_ids, row_by_row
from postsfilter.extensions.fields import CORE_FIELDS, LATER_FIELDS
from postsfilter.extensions.registry import registry
from postsfilter.models import Member, Post, Topic, TopicTag
from postsfilter.permissions.guardian import Guardian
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
    posts = list(posts)
    visible_ids = set(guardian.posts().filter(in_ids("id", {post.pk for post in posts})).values_list("id", flat=True))
    posts = [post for post in posts if post.pk in visible_ids]
    topics = {topic.pk: topic for topic in Topic.objects.filter(in_ids("id", {post.topic_id for post in posts}))}
    authors = Member.objects.filter(in_ids("id", {post.author_id for post in posts if post.author_id is not None}))
    usernames: dict[int | None, str] = dict(authors.values_list("id", "username"))
    categories: dict[int | None, str] = {row.id: row.name for row in guardian.categories()}
    category_slugs: dict[int | None, str] = {row.id: row.slug for row in guardian.categories()}
    tags = _load_tag_names(topics, guardian)
    reply_counts = _count_replies(posts)
    visible_parents = _find_visible_parents(posts, guardian)
    plugin_fields = {name: get_values(posts, guardian) for name, get_values in registry.fields.items()}

    links = PostLinks(guardian.access.forum, default_base_url)
    serialized = []
    for post in posts:
        topic = post.topic = topics[post.topic_id]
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


def _load_tag_names(topic_ids: Iterable[int], guardian: Guardian) -> dict[int, set[str]]:
    names = defaultdict(set)
    topic_tags = TopicTag.objects.filter(in_ids("topic_id", topic_ids), tag__deleted=False)
    for topic_id, tag_id, name in topic_tags.values_list("topic_id", "tag_id", "tag__name"):
        if tag_id not in guardian.access.hidden_tag_ids:
            names[topic_id].add(name)
    return names


def _find_visible_parents(posts: list[Post], guardian: Guardian) -> set[tuple[int, int]]:
    """The topic and number of the posts that these answer. A reply must not tell of one that the actor may not see."""
    parents = Post.objects.filter(
        in_ids("topic_id", {post.topic_id for post in posts if post.reply_to is not None}),
        in_ids("number", {post.reply_to for post in posts if post.reply_to is not None}),
        row_by_row(guardian.access.post_rule()),
    )
    return set(parents.values_list("topic_id", "number"))


def _count_replies(posts: list[Post]) -> dict[tuple[int, int | None], int]:
    replies = Post.objects.filter(
        in_ids("topic_id", {post.topic_id for post in posts}),
        in_ids("reply_to", {post.number for post in posts}),
        # Without row_by_row, SQLite reads every post of each topic, and not just the replies.
        row_by_row(COUNTED_POSTS, Q(number__gt=1)),
        reply_to__isnull=False,
    )
    rows = replies.values_list("topic_id", "reply_to").annotate(Count("id"))
    return {(topic_id, number): count for topic_id, number, count in rows}
