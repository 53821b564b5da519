"""The routes of the Solved and Assign plugins."""

from tests.discourse.server import web
from tests.discourse.server.guardian import Guardian
from tests.discourse.server.schema import REGULAR
from tests.discourse.server.serializers import topics
from tests.discourse.server.web import Response, route

_OK = {"success": "OK"}


def _find_answer(request):
    guardian, post = request.guardian, request.forum.find("posts", id=web.to_int(request.require("id")))
    if post is None or post["deleted_at"]:
        raise web.not_found()
    topic = request.forum.get("topics", post["topic_id"])
    is_eligible = guardian.settings["allow_solved_on_all_topics"] and post["post_number"] > 1
    may_choose = guardian.is_staff or (guardian.owns(topic) and not topic["closed"])
    if not (is_eligible and post["post_type"] == REGULAR and may_choose and guardian.can_see_post(post, topic)):
        raise web.forbidden()
    return post


@route("POST /solution/accept", "answer#accept", "user", "solved")
def accept(request):
    post = _find_answer(request)
    request.forum.accept(post["id"])
    return {"post_number": post["post_number"]}


@route("POST /solution/unaccept", "answer#unaccept", "user", "solved")
def unaccept(request):
    request.forum.unaccept(_find_answer(request)["id"])
    return _OK


def _find_target(request):
    """Return the topic, and the post's id if the target is a post."""
    if not request.guardian.can_assign:
        raise web.forbidden()
    forum, table = request.forum, {"Topic": "topics", "Post": "posts"}.get(request.require("target_type"))
    if not (row := table and forum.find(table, id=web.to_int(request.require("target_id")), deleted_at=None)):
        raise web.not_found()
    topic = row if table == "topics" else forum.get("topics", row["topic_id"])
    if not request.guardian.can_see_topic(topic):
        raise web.not_found()
    return topic, row["id"] if table == "posts" else None


def _reason_to_refuse(request, topic, post_id, kind, assignee):
    forum, users = request.forum, [assignee]
    if kind == "Group":
        users = [forum.user(row["user_id"]) for row in forum.where("group_users", group_id=assignee["id"])]
    if not all(Guardian(forum, user).can_see_topic(topic) for user in users):
        return "The assignee can't be assigned because they don't have access to this topic."
    if not (assignee["assignable_level"] if kind == "Group" else Guardian(forum, assignee).can_assign):
        return "The assignee can't be assigned since they don't belong to assigned allowed groups."
    target = {"target_type": request.params["target_type"], "target_id": post_id or topic["id"]}
    if forum.find("assignments", active=True, assigned_to_type=kind, assigned_to_id=assignee["id"], **target):
        return f"Topic is already assigned to @{assignee['name' if kind == 'Group' else 'username']}"
    return None


@route("PUT /assign/assign", "assign#assign", "user", "assign")
def assign(request):
    forum, (topic, post_id) = request.forum, _find_target(request)
    if username := request.params.get("username"):
        kind, assignee = "User", forum.find("users", username_lower=username.lower())
    else:
        kind, assignee = "Group", forum.find_by_name("groups", request.params.get("group_name") or "")
    if assignee is None:
        raise web.not_found()
    if reason := _reason_to_refuse(request, topic, post_id, kind, assignee):
        return Response.json({"error": reason}, 400)
    forum.assign(topic["id"], post=post_id, by=request.guardian.user_id, **{kind.lower(): assignee["id"]})
    return _OK


@route("PUT /assign/unassign", "assign#unassign", "user", "assign")
def unassign(request):
    topic, post_id = _find_target(request)
    request.forum.unassign(topic["id"], post_id, request.guardian.user_id)
    return _OK


@route("GET /assign/assigned", "assign#assigned", "user", "assign")
def assigned(request):
    """Lists messages and inactive assignments too, and names no group."""
    if not request.guardian.is_admin:
        raise web.forbidden()
    statement = """
        SELECT topics.* FROM topics JOIN assignments ON target_id = topics.id AND target_type = 'Topic'
        WHERE deleted_at IS NULL ORDER BY assigned_to_id, bumped_at DESC LIMIT ? OFFSET ?
    """
    rows = request.forum.rows(statement, request.integer("limit", 100), request.integer("offset"))
    items = (topics.list_item(request.guardian, row) for row in rows)
    return {"topics": [{name: value for name, value in item.items() if name != "assigned_to_group"} for item in items]}
