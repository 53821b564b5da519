"""Reading the feed of posts, and one post."""

from tests.discourse.server import web
from tests.discourse.server.schema import MESSAGE, REGULAR
from tests.discourse.server.serializers import posts
from tests.discourse.server.store import sql_list
from tests.discourse.server.web import route

_PAGE_SIZE = 50


@route("GET /posts", "posts#latest")
def latest(request):
    guardian, forum, before = request.guardian, request.forum, max(request.integer("before"), 0)
    if by_window := guardian.dialect.posts_by_id_window:
        last = before or forum.value("SELECT max(id) FROM posts WHERE deleted_at IS NULL") or 0
        condition = f"posts.id BETWEEN {last - _PAGE_SIZE + 1} AND {last}"
    else:
        condition = f"posts.id < {before or 2**62} AND category_id IN {sql_list(guardian.readable_categories)}"
    rows = forum.rows(f"""
        SELECT posts.* FROM posts CROSS JOIN topics ON topics.id = topic_id
        WHERE {condition} AND post_type = {REGULAR} AND NOT hidden AND posts.deleted_at IS NULL
        AND visible AND archetype <> '{MESSAGE}' AND topics.deleted_at IS NULL
        ORDER BY posts.id DESC LIMIT {_PAGE_SIZE}
    """)
    topics = {topic_id: forum.get("topics", topic_id) for topic_id in {row["topic_id"] for row in rows}}
    if by_window:
        rows = [row for row in rows if guardian.can_see_post(row, topics[row["topic_id"]])]
    return {"latest_posts": [posts.in_feed(guardian, row, topics[row["topic_id"]]) for row in rows]}


def find_post(request, **conditions):
    """Return a post that the viewer may see, and its topic."""
    guardian, post = request.guardian, request.forum.find("posts", **conditions)
    topic = post and request.forum.get("topics", post["topic_id"])
    if post is None or ((post["deleted_at"] or topic["deleted_at"]) and not guardian.is_staff):
        raise web.not_found()
    if not guardian.can_see_post(post, topic):
        raise web.forbidden()
    return post, topic


@route("GET /posts/([0-9]+)", "posts#show")
def show(request, post_id):
    return posts.single(request.guardian, find_post(request, id=post_id)[0])


@route("GET /posts/by_number/([0-9]+)/([0-9]+)", "posts#by_number")
def by_number(request, topic_id, number):
    return posts.single(request.guardian, find_post(request, topic_id=topic_id, post_number=number)[0])
