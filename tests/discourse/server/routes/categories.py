"""Lists of categories, and one category with its permissions."""

from tests.discourse.server import web
from tests.discourse.server.serializers import categories
from tests.discourse.server.web import route

_LAZY_SUBCATEGORIES = 5


def _nested(guardian, row):
    subcategories = [_nested(guardian, child) for child in categories.children(guardian, row["id"])]
    return categories.listed(guardian, row) | {"subcategory_list": subcategories}


@route("GET /categories", "categories#index")
def index(request):
    guardian, dialect, page = request.guardian, request.guardian.dialect, max(request.integer("page"), 1)
    parent_id = request.integer("parent_category_id", None)
    rows = categories.children(guardian, parent_id)
    if guardian.loads_categories_lazily or len(guardian.categories) > dialect.max_unpaged_categories:
        rows = rows[(page - 1) * dialect.categories_per_page : page * dialect.categories_per_page]
    elif page > 1:
        rows = []
    if not guardian.settings["allow_uncategorized_topics"]:
        rows = [row for row in rows if row["id"] != guardian.settings["uncategorized_category_id"]]
    serialize = _nested if request.is_true("include_subcategories") and parent_id is None else categories.listed
    if guardian.loads_categories_lazily:
        # A few children of each follow their parents in the same flat list.
        rows += [child for row in rows for child in categories.children(guardian, row["id"])[:_LAZY_SUBCATEGORIES]]
        serialize = categories.listed
    rows.sort(key=lambda row: row["id"] in guardian.muted_categories)
    rights = {"can_create_category": guardian.is_admin, "can_create_topic": bool(guardian.user)}
    return {"category_list": rights | {"categories": [serialize(guardian, row) for row in rows]}}


@route("GET /c/([0-9]+)/show", "categories#show")
def show(request, category_id):
    guardian = request.guardian
    if (row := guardian.readable_categories.get(int(category_id))) is None:
        raise web.forbidden() if int(category_id) in guardian.categories else web.not_found()
    return {"category": categories.full(guardian, row)}
