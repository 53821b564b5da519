"""What the serializer reads about a page of posts, in at most five statements that are compiled once."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Count, Q

from postsfilter.db.compiled import CompiledStatement, column_in, compile_recurring_q
from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import ROW_BY_ROW, in_ids
from postsfilter.models import Post, Topic, TopicTag
from postsfilter.permissions.rules import Access

_TOPIC_FIELDS = ("id", "title", "slug", "category_id", "close_reason")
_POSTS = CompiledStatement(
    lambda: Post.objects.values_list(
        "id", "author_id", "author__username", *(f"topic__{name}" for name in _TOPIC_FIELDS)
    )
)
_TAGS = CompiledStatement(
    lambda: TopicTag.objects.filter(tag__deleted=False).values_list("topic_id", "tag_id", "tag__name")
)
_PARENTS = CompiledStatement(lambda: Post.objects.values_list("topic_id", "number"))
_REPLIES = CompiledStatement(
    lambda: Post.objects.filter(reply_to__isnull=False).values_list("topic_id", "reply_to").annotate(Count("id"))
)
_COUNTED_REPLIES = COUNTED_POSTS & Q(number__gt=1)


def keep_visible(posts: list[Post], access: Access) -> tuple[list[Post], dict[int | None, str]]:
    """The posts that the actor may see now, each with its topic as that is now, and their authors' names by id."""
    rules = (rule.inside(ROW_BY_ROW) for rule in access.compiled_rules)
    rows = _POSTS.rows(column_in(Post, "id", {post.pk for post in posts}), *rules)
    topic_values = {row[0]: tuple(row[3:]) for row in rows}
    posts = [post for post in posts if post.pk in topic_values]
    if outdated := [post for post in posts if _loaded_topic_values(post) != topic_values[post.pk]]:
        topics = Topic.objects.filter(in_ids("id", {topic_values[post.pk][0] for post in outdated}))
        by_id = {topic.pk: topic for topic in topics}
        for post in outdated:
            post.topic = by_id[topic_values[post.pk][0]]
    return posts, {row[1]: row[2] for row in rows}


def _loaded_topic_values(post: Post) -> tuple[object, ...] | None:
    if not Post.topic.is_cached(post):
        return None
    # Not getattr, which would load a deferred field.
    return tuple(vars(post.topic).get(name, ...) for name in _TOPIC_FIELDS)


def load_tag_names(topic_ids: Iterable[int], access: Access) -> dict[int, set[str]]:
    names = defaultdict(set)
    for topic_id, tag_id, name in _TAGS.rows(column_in(TopicTag, "topic_id", topic_ids)):
        if tag_id not in access.hidden_tag_ids:
            names[topic_id].add(name)
    return names


def find_visible_parents(posts: list[Post], access: Access) -> set[tuple[int, int]]:
    """The topic and number of the posts that these answer. A reply must not tell of one that the actor may not see."""
    parents = [(post.topic_id, post.reply_to) for post in posts if post.reply_to is not None]
    if not parents:
        return set()
    topic_ids, numbers = map(set, zip(*parents, strict=True))
    post_rule = access.compiled_rules[0].inside(ROW_BY_ROW)
    rows = _PARENTS.rows(column_in(Post, "topic_id", topic_ids), column_in(Post, "number", numbers), post_rule)
    return set(map(tuple, rows))


def count_replies(posts: list[Post]) -> dict[tuple[int, int | None], int]:
    rows = _REPLIES.rows(
        column_in(Post, "topic_id", {post.topic_id for post in posts}),
        column_in(Post, "reply_to", {post.number for post in posts}),
        # Without ROW_BY_ROW, SQLite reads every post of each topic, and not just the replies.
        compile_recurring_q(Post, _COUNTED_REPLIES).inside(ROW_BY_ROW),
    )
    return {(topic_id, number): count for topic_id, number, count in rows}
