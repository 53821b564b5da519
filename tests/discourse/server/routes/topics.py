"""Reading one topic and its stream of posts."""

from urllib.parse import quote, urlencode

from tests.discourse.server import web
from tests.discourse.server.serializers import posts, topics
from tests.discourse.server.store import sql_list
from tests.discourse.server.web import Response, route

_PRINT_CHUNK_SIZE = 1000


def _stream(request, topic, show_deleted=False):
    """The numbers and ids of the posts that the viewer is offered, in order."""
    guardian = request.guardian
    deleted = "false" if not guardian.is_staff else "true" if show_deleted else "post_number = 1"
    statement = f"""
        SELECT post_number, id FROM posts
        WHERE topic_id = ? AND {guardian.post_types_sql} AND (deleted_at IS NULL OR {deleted})
        AND (post_number = 1 OR NOT EXISTS (
            SELECT 1 FROM ignored_users WHERE ignored_users.user_id = ? AND ignored_user_id = posts.user_id
        ))
        ORDER BY post_number
    """
    return dict(map(tuple, request.forum.rows(statement, topic["id"], guardian.user_id)))


def _serialize_posts(request, topic, post_ids):
    guardian = request.guardian
    statement = f"""
        SELECT * FROM posts WHERE id IN {sql_list(post_ids)} AND +topic_id = ? AND {guardian.post_types_sql}
        AND (deleted_at IS NULL OR ?) ORDER BY post_number
    """
    rows = request.forum.rows(statement, topic["id"], guardian.is_staff)
    # Any value turns it on, even "false".
    items = posts.of_topic(guardian, rows, topic, with_raw="include_raw" in request.params)
    return [item | {"read": True} | ({"reviewable_id": 0} if guardian.is_staff else {}) for item in items]


def _nearest_number(request, topic, number):
    statement = "SELECT post_number FROM posts WHERE topic_id = ? ORDER BY abs(post_number - ?), post_number LIMIT 1"
    return request.forum.value(statement, topic["id"], number) or 0


def _redirect(request, topic, number=None, **query):
    path = f"/t/{quote(topic['slug'] or 'topic')}/{topic['id']}{f'/{number}' if number else ''}.json"
    return Response.redirect(f"{request.base_url}{path}?{urlencode(query)}".removesuffix("?"))


def _kept_params(request):
    return {name: request.params[name] for name in ("page", "print", "include_raw") if name in request.params}


@route("GET /t/external_id/([^/.]+)", "topics#show_by_external_id")
def show_by_external_id(request, external_id):
    if (topic := request.forum.find("topics", external_id=external_id, deleted_at=None)) is None:
        raise web.not_found()
    if not request.guardian.can_see_topic(topic):
        raise web.forbidden()
    return _redirect(request, topic, **_kept_params(request))


@route("GET /t/([0-9]+)/posts", "topics#posts")
def chunk(request, topic_id):
    if (topic := request.forum.find("topics", id=topic_id)) is None:
        raise web.not_found()
    if not request.guardian.can_see_topic(topic):
        raise web.forbidden()
    size, is_reversed = request.guardian.dialect.chunk_size, False
    if asked := request.params.get("post_ids"):
        post_ids = map(web.to_int, asked if isinstance(asked, list) else [asked])
    elif request.params.get("post_number"):
        start, stream = _nearest_number(request, topic, request.integer("post_number")), _stream(request, topic)
        if is_reversed := request.params.get("asc", "false") in ("false", "0", ""):
            post_ids = [post_id for number, post_id in stream.items() if number < start][-size:]
        else:
            post_ids = [post_id for number, post_id in stream.items() if number > start][:size]
    else:
        post_ids = list(_stream(request, topic).values())[:size]
    items = _serialize_posts(request, topic, post_ids)
    return {"post_stream": {"posts": items[::-1] if is_reversed else items}, "id": topic["id"]}


def _find_topic(request, topic_id):
    guardian, topic = request.guardian, request.forum.find("topics", id=topic_id)
    if topic and guardian.can_see_topic(topic):
        return topic
    if topic and guardian.settings["detailed_404"]:
        raise web.not_found(410) if guardian.can_see_topic(topic, even_deleted=True) else web.forbidden()
    raise web.not_found()


@route("GET /t/(?:(?![0-9]+/)([^/]+)/)?([0-9]+)(?:/([0-9]+))?", "topics#show")
def show(request, slug, topic_id, number):
    guardian, dialect, topic = request.guardian, request.guardian.dialect, _find_topic(request, topic_id)
    stream = _stream(request, topic, show_deleted=bool(request.params.get("show_deleted")))
    post_ids, size = list(stream.values()), _PRINT_CHUNK_SIZE if request.is_true("print") else dialect.chunk_size
    page, last_page = max(request.integer("page"), 1), max((len(stream) - 1) // size + 1, 1)
    if page > last_page:
        if not dialect.redirects_past_last_page:
            raise web.not_found()
        return _redirect(request, topic, **({"page": last_page} if last_page > 1 else {}))
    if slug not in (None, topic["slug"] or "topic"):
        return _redirect(request, topic, number, **_kept_params(request))
    start = (page - 1) * size
    if near := int(number or request.integer("post_number")):
        start = max(min(sum(each < near for each in stream) - size // 4, len(stream) - size), 0)
    post_stream = {"posts": _serialize_posts(request, topic, post_ids[start : start + size])}
    data = topics.view(guardian, topic) | {"post_stream": post_stream, "chunk_size": size, "suggested_topics": []}
    data["highest_post_number"] = max(stream, default=None)
    if topic["posts_count"] >= dialect.mega_topic_posts:
        post_stream |= {"isMegaTopic": True, "lastId": post_ids[-1]}
    else:
        post_stream["stream"], data["timeline_lookup"] = post_ids, [[1, 0]]
    if guardian.is_staff:
        statement = "SELECT count(*) FROM posts WHERE topic_id = ? AND post_number > 1 AND deleted_at IS NOT NULL"
        data["has_deleted"] = bool(request.forum.value(statement, topic["id"]))
    return data
