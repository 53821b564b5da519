"""A topic's page, where every post_url leads."""

from typing import Any

from django.db.models import Max, Min
from django.http import HttpResponse

from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.language import InvalidFilter, term
from postsfilter.models import Post
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.similar import duplicates_query, similar_topics
from postsfilter.text import meaning
from postsfilter.text.meaning import MeaningError
from postsfilter.web import results
from postsfilter.web.pages import Visit, page

NUMBERS_PER_PAGE = 50
_SECONDS_FOR_SIMILAR_TOPICS = 2


@page("GET")
def topic(visit: Visit, slug: str, topic_id: str, number: str | None = None) -> HttpResponse:
    """The slug is not checked: a link keeps working when its topic is renamed."""
    current = visit.guardian.get_topic(int(topic_id))
    query = term("topic", current.pk) & term("order", "oldest_topic")
    visible = PostsFilter(query, visit.guardian).search()
    target = (visible if number is None else visible.filter(number=int(number))).first()
    if target is None:
        raise visit.guardian.not_found("topic", topic_id)
    first_number = target.number - (target.number - 1) % NUMBERS_PER_PAGE
    window = Post.objects.filter(number__range=(first_number, first_number + NUMBERS_PER_PAGE - 1))
    posts = results.posts_context(visit, PostsFilter(query, visit.guardian, scope=window).page(NUMBERS_PER_PAGE).posts)
    earlier = visible.filter(number__lt=first_number).aggregate(number=Max("number"))["number"]
    later = visible.filter(number__gte=first_number + NUMBERS_PER_PAGE).aggregate(number=Min("number"))["number"]
    duplicates = duplicates_query(current, visit.guardian)
    context = {
        "topic": current,
        "posts": posts,
        "target": target.number,
        "category_link": _category_link(visit, current.category_id),
        "tag_links": {
            name: visit.url("explorer", q=str(term("tag", name))) for name in posts[0]["tags"] if name.strip()
        },
        "duplicates_link": None if duplicates is None else visit.url("explorer", q=str(duplicates), show="topics"),
        "similar_topics": _similar_topics(visit, current.pk),
        "earlier_link": earlier and results.post_link(visit, posts[0], earlier),
        "later_link": later and results.post_link(visit, posts[0], later),
    }
    return visit.render("topic", context)


def _similar_topics(visit: Visit, topic_id: int) -> list[dict[str, Any]] | None:
    """None if they cannot be found just now, which must not cost the reader the topic."""
    if not meaning.is_available():
        return []
    try:
        with time_limit(_SECONDS_FOR_SIMILAR_TOPICS):
            topics = similar_topics(topic_id, visit.guardian)
    except (InvalidFilter, MeaningError, QueryTimeout):
        return None
    links = (results.post_link(visit, {"topic_slug": each.slug, "topic_id": each.pk}, 1) for each in topics)
    return [{"title": each.title, "link": link} for each, link in zip(topics, links, strict=True)]


def _category_link(visit: Visit, category_id: int | None) -> str | None:
    if category_id is None:
        return None
    tree = visit.guardian.categories()
    return visit.url("explorer", q=str(term("category", tree.query_value(tree.by_id[category_id]))))
