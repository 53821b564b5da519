"""Lists of topics."""

from urllib.parse import parse_qsl, quote, urlencode

from tests.discourse.server import web
from tests.discourse.server.schema import MESSAGE
from tests.discourse.server.serializers import categories, people, topics
from tests.discourse.server.store import sql_list
from tests.discourse.server.web import Response, route

_PER_PAGE, _MAX_PER_PAGE, _MAX_INTEGER = 30, 100, 2**31 - 1
_ORDERS = {"created": "created_at", "likes": "like_count", "posts": "posts_count"}
_STATUSES = {
    "open": "NOT closed AND NOT archived",
    "closed": "closed",
    "archived": "archived",
    "listed": "visible",
    "unlisted": "NOT visible",
}


def _with_descendants(guardian, category_id):
    children = (pk for pk, row in guardian.categories.items() if row["parent_category_id"] == category_id)
    return [category_id, *(pk for child in children for pk in _with_descendants(guardian, child))]


def _category_conditions(request, category_id):
    guardian = request.guardian
    shown = set(guardian.readable_categories)
    shown -= {*guardian.muted_categories, guardian.settings.drafts_category} - {category_id}
    if category_id is None:
        yield f"coalesce(category_id IN {sql_list(shown)}, true)" if shown else "category_id IS NULL"
    else:
        asked = [category_id] if request.is_true("no_subcategories") else _with_descendants(guardian, category_id)
        # The plus keeps SQLite on the index of the order.
        yield f"+category_id IN {sql_list(shown.intersection(asked))}"
    if not guardian.settings["show_category_definitions_in_topic_lists"]:
        definitions = (row["topic_id"] for pk, row in guardian.categories.items() if pk != category_id)
        yield f"id NOT IN {sql_list(filter(None, definitions))}"
    if category_id == guardian.settings.drafts_category and category_id and not guardian.can_see_drafts:
        yield "id NOT IN (SELECT topic_id FROM shared_drafts)"


def _conditions(request, category_id):
    guardian, status = request.guardian, request.params.get("status")
    yield f"archetype <> '{MESSAGE}'"
    yield "deleted_at IS NOT NULL" if status == "deleted" and guardian.is_staff else "deleted_at IS NULL"
    yield _STATUSES.get(status, "true")
    yield "true" if guardian.is_staff else "visible"
    yield from _category_conditions(request, category_id)
    if guardian.user:
        yield f"id NOT IN (SELECT topic_id FROM topic_users WHERE user_id = {guardian.user_id})"
        yield f"""id NOT IN (
            SELECT topic_id FROM topic_tags WHERE tag_id IN (
                SELECT tag_id FROM tag_users WHERE user_id = {guardian.user_id}
            )
        )"""
    if (ids := request.params.get("topic_ids")) is not None:
        yield f"id IN {sql_list(map(web.to_int, ids.split(',') if isinstance(ids, str) else ids))}"
    for name, column in (("before", "created_at"), ("bumped_before", "bumped_at")):
        if days := request.bounded(name, 0, 0, 100_000):
            yield f"{column} < '{request.forum.now(-days * 86_400)}'"


def _find_topics(request, category_id, page, per_page):
    where = " AND ".join(_conditions(request, category_id))
    order, direction = request.params.get("order", "default"), "ASC" if request.is_true("ascending") else "DESC"

    def select(condition, limit=-1, offset=0):
        ordering = f"{_ORDERS.get(order, 'bumped_at')} {direction}, id {direction}"
        statement = f"SELECT * FROM topics WHERE {where} AND {condition} ORDER BY {ordering} LIMIT ? OFFSET ?"
        return request.forum.rows(statement, limit, offset)

    if order not in ("default", "activity"):
        return select("true", per_page, page * per_page)
    scope = "pinned_globally" if category_id is None else f"category_id = {category_id}"
    pinned_ids = sql_list(request.forum.column(f"SELECT id FROM topics WHERE pinned_at > '' AND {scope}"))
    pinned = select(f"id IN {pinned_ids}")
    # Pinned topics that do not fit on the first page are on none.
    others = select(f"id NOT IN {pinned_ids}", per_page, max(page * per_page - len(pinned), 0))
    return others if page else (pinned + others)[:per_page]


def _topic_list(request, category_id):
    guardian, page = request.guardian, request.bounded("page", 0, 0, _MAX_INTEGER)
    per_page = _PER_PAGE
    if guardian.dialect.honours_per_page:
        per_page = request.bounded("per_page", _PER_PAGE, 1, _MAX_PER_PAGE)
    rows = _find_topics(request, category_id, page, per_page)
    items = [topics.list_item(guardian, row) for row in rows]
    data = {"can_create_topic": bool(guardian.user), "per_page": per_page, "topics": items}
    if len(rows) == per_page:
        query = [pair for pair in parse_qsl(request.query) if pair[0] != "page"] + [("page", page + 1)]
        data["more_topics_url"] = f"{guardian.prefix}{quote(request.path.removesuffix('.json'))}?{urlencode(query)}"
    user_ids = sorted({poster["user_id"] for item in items for poster in item["posters"]})
    users = [people.basic_user(guardian, guardian.find_user(user_id)) for user_id in user_ids]
    return ({"users": users, "primary_groups": []} if rows else {}) | {"topic_list": data}


@route("GET /latest", "list#latest")
def latest(request):
    asked = request.params.get("category", "")
    by_slug = request.forum.find("categories", slug=asked, parent_category_id=None) if asked else None
    return _topic_list(request, web.to_int(asked) or (by_slug and by_slug["id"]))


@route("GET /c/((?:[^/]+/)*?)([0-9]+)(/none)?(/l/latest)?", "list#category_latest")
def category_latest(request, slugs, category_id, none, suffix):
    guardian, category_id = request.guardian, int(category_id)
    if category_id not in guardian.readable_categories:
        is_explained = category_id in guardian.categories and guardian.settings["detailed_404"]
        raise web.forbidden() if is_explained else web.not_found()
    real_slugs = "/".join(categories.slug_path(guardian, guardian.categories[category_id])) + "/"
    if slugs != real_slugs:
        path = quote(f"/c/{real_slugs}{request.path.removeprefix(f'/c/{slugs}')}")
        return Response.redirect(f"{request.base_url}{path}?{request.query}".removesuffix("?"))
    if none:
        request.params["no_subcategories"] = True
    data = _topic_list(request, category_id)
    if guardian.can_see_drafts and category_id == guardian.settings.drafts_category:
        for item in data["topic_list"]["topics"]:
            if draft := request.forum.find("shared_drafts", topic_id=item["id"]):
                item["category_id"] = draft["category_id"]
    return data
