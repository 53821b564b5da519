"""A topic's page, where every post_url leads."""

from django.db.models import Max, Min
from django.http import HttpResponse

from postsfilter.language import term
from postsfilter.models import Post
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.web import results
from postsfilter.web.pages import Visit, page

NUMBERS_PER_PAGE = 50


@page("GET")
def topic(visit: Visit, slug: str, topic_id: str, number: str | None = None) -> HttpResponse:
    """The slug is not checked: a link keeps working when its topic is renamed."""
    shown = visit.guardian.get_topic(int(topic_id))
    query = term("topic", shown.pk) & term("order", "oldest_topic")
    visible = PostsFilter(query, visit.guardian).search()
    target = (visible if number is None else visible.filter(number=int(number))).first()
    if target is None:
        raise visit.guardian.not_found("topic", topic_id)
    first = target.number - (target.number - 1) % NUMBERS_PER_PAGE
    window = Post.objects.filter(number__range=(first, first + NUMBERS_PER_PAGE - 1))
    posts = results.shown_posts(visit, PostsFilter(query, visit.guardian, scope=window).page(NUMBERS_PER_PAGE).posts)
    earlier = visible.filter(number__lt=first).aggregate(number=Max("number"))["number"]
    later = visible.filter(number__gte=first + NUMBERS_PER_PAGE).aggregate(number=Min("number"))["number"]
    category = shown.category_id
    context = {
        "topic": shown,
        "posts": posts,
        "target": target.number,
        "category_link": category is not None
        and visit.url("explorer", q=str(term("category", _reference(visit, category)))),
        "tag_links": {
            name: visit.url("explorer", q=str(term("tag", name))) for name in posts[0]["tags"] if name.strip()
        },
        "earlier_link": earlier and results.post_link(visit, posts[0], earlier),
        "later_link": later and results.post_link(visit, posts[0], later),
    }
    return visit.render("topic", context)


def _reference(visit: Visit, category_id: int) -> str:
    tree = visit.guardian.categories()
    return tree.reference(tree.by_id[category_id])
