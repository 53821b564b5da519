"""Tags and tag groups."""

from tests.discourse.server import web
from tests.discourse.server.serializers import categories, tags
from tests.discourse.server.web import route


def _require_tagging(request):
    if not request.guardian.settings["tagging_enabled"]:
        raise web.not_found()


@route("GET /tags", "tags#index")
def index(request):
    _require_tagging(request)
    guardian, forum = request.guardian, request.forum
    rows = forum.where("tags", target_tag_id=None)
    if guardian.settings["tags_listed_by_group"]:
        grouped = set(forum.column("SELECT tag_id FROM tag_group_memberships"))
        rows, key = [row for row in rows if row["id"] not in grouped], "tag_groups"
        sections = [
            {"id": row["id"], "name": row["name"], "tags": tags.counted(guardian, tags.in_tag_group(forum, row["id"]))}
            for row in forum.where("tag_groups")
        ]
    else:
        key, readable = "categories", guardian.readable_categories
        sections = [{"id": pk, "tags": tags.counted(guardian, tags.in_category(forum, pk))} for pk in readable]
    extras = {key: [section for section in sections if section["tags"]]}
    return {"tags": tags.counted(guardian, rows, only_used=not guardian.is_admin), "extras": extras}


@route("GET /tag/([^/]+)/info", "tags#info")
def info(request, name):
    _require_tagging(request)
    guardian, forum = request.guardian, request.forum
    is_id = guardian.dialect.numeric_tag_ids and name.isdecimal()
    tag = forum.find("tags", id=name) if is_id else forum.find_by_name("tags", name)
    if tag is None or tag["id"] in guardian.hidden_tags:
        raise web.not_found()
    limited_to = guardian.tag_categories.get(tag["id"], ())
    readable = [row for pk, row in guardian.readable_categories.items() if pk in limited_to]
    data = tags.single(guardian, tag) | {
        "synonyms": tags.counted(guardian, forum.where("tags", target_tag_id=tag["id"])),
        "category_restricted": bool(limited_to),
        "category_ids": [row["id"] for row in readable],
    }
    if guardian.is_admin or guardian.settings["tags_listed_by_group"]:
        statement = "SELECT name FROM tag_groups JOIN tag_group_memberships ON tag_group_id = tag_groups.id"
        data["tag_group_names"] = forum.column(f"{statement} WHERE tag_id = ?", tag["id"])
    return {"categories": [categories.basic(guardian, row) for row in readable], "tag_info": data}


@route("GET /tag_groups", "tag_groups#index", "staff")
def tag_groups(request):
    rows = request.forum.rows("SELECT * FROM tag_groups ORDER BY name")
    return {"tag_groups": [tags.tag_group(request.guardian, row) for row in rows]}
