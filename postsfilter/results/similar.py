"""The topics that are most like another."""

from postsfilter.extensions.registry import registry
from postsfilter.language import Query, any_of, term
from postsfilter.models import Post, Topic
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search import find_keywords
from postsfilter.text import meaning
from postsfilter.text.analyser import analyse, split_words

_CANDIDATES = 100


def similar_topics(topic_id: int, guardian: Guardian | None = None, limit: int = 5) -> list[Topic]:
    """The topics whose first posts are similar to this one's, closest first.

    Raises `NotFound` for a topic that the actor may not see, and `InvalidFilter` if search by meaning cannot run.
    """
    guardian = (guardian or Guardian()).snapshot()
    return [post.topic for post in _close_in_meaning(guardian.get_topic(topic_id), guardian, limit)]


def _close_in_meaning(topic: Topic, guardian: Guardian, limit: int) -> list[Post]:
    if (post_id := _find_first_post(topic, guardian)) is None:
        return []
    query = term(registry.built_in_key("similar_to"), post_id) & term("post_type", "first")
    return PostsFilter(query & term("order", registry.built_in_order("relevance")), guardian).page(limit).posts


def likely_duplicates(topic: Topic, guardian: Guardian, limit: int) -> list[Post]:
    """The first posts of topics that are alike enough to be suggested unasked, by meaning or else by their titles."""
    if meaning.is_available() and (close := _close_in_meaning(topic, guardian, limit)):
        return close
    if (query := duplicates_query(topic, guardian)) is None:
        return []
    language = guardian.access.forum.index_language

    def stems(title: str) -> set[str]:
        return set(analyse(split_words(" ".join(find_keywords(title, language))), language)[1][0])

    own = stems(topic.title)
    candidates = PostsFilter(query, guardian).page(_CANDIDATES).posts
    return [post for post in candidates if len(own & stems(post.topic.title)) >= max(len(own) / 2, 2)][:limit]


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
