"""The topics that are most like another."""

from postsfilter.extensions.registry import registry
from postsfilter.language import Query, any_of, term
from postsfilter.models import Topic
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search import find_keywords
from postsfilter.text import meaning


def similar_topics(topic_id: int, guardian: Guardian | None = None, limit: int = 5) -> list[Topic]:
    """The topics whose first posts are similar to this one's, closest first.

    Raises `NotFound` for a topic that the actor may not see, and `InvalidFilter` if search by meaning cannot run.
    """
    guardian = (guardian or Guardian()).snapshot()
    if (post_id := _find_first_post(guardian.get_topic(topic_id), guardian)) is None:
        return []
    query = term(registry.built_in_key("similar_to"), post_id) & term("post_type", "first")
    posts_filter = PostsFilter(query & term("order", registry.built_in_order("relevance")), guardian)
    return [post.topic for post in posts_filter.page(limit, with_bodies=False).posts]


def duplicates_query(topic: Topic, guardian: Guardian) -> Query | None:
    """Other topics' first posts, ranked by this title's words and, where that is set up, by meaning.

    None if there is nothing to search by.
    """
    keywords = find_keywords(topic.title, guardian.access.forum.index_language)
    signals = [term("keywords", *keywords)] if keywords else []
    if meaning.is_available() and (post_id := _find_first_post(topic, guardian)) is not None:
        signals.append(term(registry.built_in_key("similar_to"), post_id))
    if not signals:
        return None
    others = term("post_type", "first") & ~term("topic", topic.pk)
    return any_of(signals) & others & term("order", registry.built_in_order("relevance"))


def _find_first_post(topic: Topic, guardian: Guardian) -> int | None:
    return guardian.posts().filter(topic=topic, number=1).values_list("id", flat=True).first()
