"""The topics that are closest in meaning to another."""

from postsfilter.extensions.registry import registry
from postsfilter.language import term
from postsfilter.models import Topic
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter


def similar_topics(topic_id: int, guardian: Guardian | None = None, limit: int = 5) -> list[Topic]:
    """The topics whose first posts are similar to this one's, closest first.

    Raises `NotFound` for a topic that the actor may not see, and `InvalidFilter` if search by meaning cannot run.
    """
    guardian = (guardian or Guardian()).snapshot()
    first_post = guardian.posts().filter(topic=guardian.get_topic(topic_id), number=1)
    if (post_id := first_post.values_list("id", flat=True).first()) is None:
        return []
    query = term(registry.built_in_key("similar_to"), post_id) & term("post_type", "first")
    posts_filter = PostsFilter(query & term("order", registry.built_in_order("relevance")), guardian)
    return [post.topic for post in posts_filter.page(limit, with_bodies=False).posts]
