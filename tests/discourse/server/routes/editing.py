"""Changing and deleting posts and topics."""

from tests.discourse.server import web
from tests.discourse.server.routes import validation
from tests.discourse.server.routes.posts import find_post
from tests.discourse.server.serializers import posts, tags, topics
from tests.discourse.server.web import Response, route

_TOPIC = "/t/(?:[^/]+/)?([0-9]+)"
_STATUSES = ("closed", "archived", "visible", "pinned", "pinned_globally")


def _conflict():
    return web.error(409, "Someone else edited this meanwhile, so your changes cannot be saved.")


@route("PUT /posts/([0-9]+)", "posts#update", "user")
def update_post(request, post_id):
    guardian, fields = request.guardian, request.require("post")
    post, topic = find_post(request, id=post_id)
    if not guardian.can_edit(post, topic):
        raise web.forbidden()
    original = (guardian.dialect.checks_originals and fields.get("original_text")) or fields.get("raw_old")
    if original and original != post["raw"]:
        raise _conflict()
    if fields.get("raw") not in (None, post["raw"]):
        request.forum.edit_post(post["id"], validation.clean_raw(request, fields["raw"], post["post_number"] == 1))
    return {"post": posts.single(guardian, request.forum.get("posts", post["id"])) | {"draft_sequence": 0}}


@route("DELETE /posts/([0-9]+)", "posts#destroy", "user")
def delete_post(request, post_id):
    post, topic = find_post(request, id=post_id)
    if post["post_number"] == 1 or not request.guardian.can_edit(post, topic):
        raise web.forbidden()
    (request.forum.delete_post if request.guardian.is_staff else request.forum.withdraw_post)(post["id"])
    return Response()


def _find_editable(request, topic_id, staff_only=False):
    """A topic that is absent or deleted is refused like a forbidden one."""
    guardian, topic = request.guardian, request.forum.find("topics", id=topic_id, deleted_at=None)
    if topic is None or not guardian.can_edit(topic, topic) or (staff_only and not guardian.is_staff):
        raise web.forbidden()
    return topic


def _tag_ids(request, topic):
    return [tag["id"] for tag in request.forum.tags_of(topic["id"])]


def _describe(request, topic, with_tags):
    topic = request.forum.get("topics", topic["id"])
    has_tags = with_tags and request.guardian.dialect.tag_objects
    return {"basic_topic": topics.basic(topic)} | (tags.of_topic(request.guardian, topic) if has_tags else {})


@route("PUT /t/([0-9]+)/tags", "topics#update_tags", "user")
def update_tags(request, topic_id):
    topic = _find_editable(request, topic_id)
    if not request.guardian.settings["tagging_enabled"]:
        raise web.forbidden()
    request.forum.set_tags(topic["id"], validation.clean_tags(request, topic["category_id"], _tag_ids(request, topic)))
    return _describe(request, topic, with_tags=True)


def _check_originals(request, topic):
    title, given = request.params.get("original_title"), request.params.get("original_tags") or []
    if not all(isinstance(tag, dict) for tag in given):
        raise web.invalid("original_tags")
    tag_ids = sorted(web.to_int(tag.get("id")) for tag in given)
    if (title and title != topic["title"]) or (tag_ids and tag_ids != sorted(_tag_ids(request, topic))):
        raise _conflict()


def _move(request, topic, category_id):
    forum = request.forum
    if draft := forum.find("shared_drafts", topic_id=topic["id"]):
        forum.update("shared_drafts", draft["id"], category_id=category_id)
        return
    if category_id not in request.guardian.categories:
        raise web.error(422, "Category not found!")
    if not request.guardian.can_create_topic(category_id):
        raise web.error(403, "You cannot move this topic to a category where you may not create topics.")
    forum.move_topic(topic["id"], category_id)


@route(f"PUT {_TOPIC}", "topics#update", "user")
def update_topic(request, topic_id):
    """Reads top-level fields only, though the OpenAPI file nests them under `topic`."""
    forum, topic = request.forum, _find_editable(request, topic_id)
    if request.guardian.dialect.checks_originals:
        _check_originals(request, topic)
    if is_moved := request.integer("category_id", topic["category_id"]) != topic["category_id"]:
        _move(request, topic, request.integer("category_id"))
    category_id = forum.get("topics", topic["id"])["category_id"]
    if with_tags := "tags" in request.params and request.guardian.settings["tagging_enabled"]:
        forum.set_tags(topic["id"], validation.clean_tags(request, category_id, _tag_ids(request, topic)))
    if is_moved:
        validation.check_tags_fit(request, _tag_ids(request, topic), category_id)
    if request.params.get("title", topic["title"]) != topic["title"]:
        forum.retitle(topic["id"], validation.clean_title(request, request.params["title"], topic["id"]))
    return _describe(request, topic, with_tags)


@route(f"PUT {_TOPIC}/status", "topics#status", "user")
def update_status(request, topic_id):
    status, enabled = request.require("status"), request.require("enabled")
    if status not in _STATUSES:
        raise web.invalid("status")
    topic = _find_editable(request, topic_id, staff_only=True)
    request.forum.set_status(topic["id"], status, enabled in ("true", True), request.guardian.user_id)
    return {"success": "OK", "topic_status_update": None}


@route("DELETE /t/([0-9]+)", "topics#destroy", "user")
def delete_topic(request, topic_id):
    request.forum.delete_topic(_find_editable(request, topic_id, staff_only=True)["id"])
    return Response()
