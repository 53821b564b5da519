"""The filters that take a query about other posts: those of the same topic, or by the same author."""

from collections.abc import Callable

from django.db.models import Exists, OuterRef, Q

from postsfilter.extensions.conditions import Relation
from postsfilter.extensions.filter import Context
from postsfilter.extensions.registry import Registry
from postsfilter.models import Post


def _last_post(context: Context) -> Relation:
    counts = Q(context.guardian.access.post_rule(), whisper=False)
    later = Post.objects.filter(counts, topic_id=OuterRef("topic_id"), number__gt=OuterRef("number"))
    return Relation("topic_id", Q(whisper=False) & ~Q(Exists(later)), depends_on_later_posts=True, last_of=counts)


def register(registry: Registry) -> None:
    def add(name: str, relation: Callable[[Context], Relation], phrase: str, description: str, example: str) -> None:
        registry.add_filter(
            name,
            lambda _, context: relation(context),
            value_type="query",
            yields_to_plugins=True,
            description=description,
            describe=lambda subqueries, _: f"{phrase} {subqueries[0]}",
            examples=[f"{name}:({example})"],
        )

    add(
        "topic_has",
        lambda _: Relation("topic_id"),
        "in a topic that has a post",
        "Every post of a topic in which some post matches the query in parentheses.",
        "group:staff post_type:reply",
    )
    add(
        "topic_first",
        lambda _: Relation("topic_id", Q(number=1)),
        "in a topic whose first post is one",
        "Every post of a topic whose first post matches the query in parentheses.",
        "likes:>5",
    )
    add(
        "topic_last",
        _last_post,
        "in a topic whose last post is one",
        "Every post of a topic whose last post, whispers aside, matches the query in parentheses.",
        "-group:staff",
    )
    add(
        "author_has",
        lambda _: Relation("author_id"),
        "by someone who wrote a post",
        "Every post by an author who wrote some post that matches the query in parentheses.",
        "before:monday",
    )
