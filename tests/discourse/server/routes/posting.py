"""Creating topics and replies, and listing those that wait for approval."""

import hashlib
import json
import re
import struct

from tests.discourse.server import web
from tests.discourse.server.routes import validation
from tests.discourse.server.schema import REGULAR, WHISPER
from tests.discourse.server.serializers import posts
from tests.discourse.server.web import Refusal, Response, route

_REMEMBERED_SECONDS = 120


@route("POST /posts", "posts#create", "user")
def create(request):
    """An identical request gets the answer of the first for a while, even if that was a failure."""
    forum, signature = request.forum, json.dumps([request.guardian.user_id, request.params], sort_keys=True)
    forum.execute("DELETE FROM _remembered WHERE expires_at < ?", forum.now())
    if earlier := forum.find("_remembered", signature=signature):
        return Response(earlier["status"], earlier["body"])
    try:
        response = Response.json(_perform(request))
    except Refusal as refusal:
        if refusal.response.status != 422:
            raise
        response = Response.json({"action": "create_post"} | json.loads(refusal.response.body), 422)
    expires_at = forum.now(_REMEMBERED_SECONDS)
    forum.insert("_remembered", signature=signature, expires_at=expires_at, status=response.status, body=response.body)
    return response


@route("POST /uploads", "uploads#create", "user")
def upload(request):
    """Equal files are stored once."""
    request.require("upload_type")
    content = request.require("file")
    sha1, (width, height) = hashlib.sha1(content).hexdigest(), struct.unpack(">II", content[16:24])
    if not request.forum.find("_uploads", sha1=sha1):
        request.forum.insert("_uploads", sha1=sha1, content=content)
    sizes = {"width": width, "height": height, "thumbnail_width": width, "thumbnail_height": height}
    paths = {"url": f"/uploads/default/original/1X/{sha1}.png", "short_path": f"/uploads/short-url/{sha1}.png"}
    file = {"original_filename": "chart.png", "extension": "png", "filesize": len(content), "human_filesize": "1 KB"}
    return {"id": 1, "short_url": f"upload://{sha1}.png", "retain_hours": None, **sizes, **paths, **file}


@route("GET /posts/([^/]+)/pending", "posts#pending", "user")
def pending(request, username):
    """A member's queued posts, the newest first. Only they and staff may ask."""
    guardian, forum = request.guardian, request.forum
    user = forum.find("users", username_lower=username.lower())
    if user is None or not (guardian.is_staff or guardian.user_id == user["id"]):
        raise web.not_found()
    queued = {row["id"]: json.loads(row["payload"]) for row in reversed(forum.where("reviewables"))}
    return {
        "pending_posts": [
            {"id": pk, "raw_text": fields["raw"], "topic_id": fields.get("topic"), "username": user["username"]}
            for pk, fields in queued.items()
            if fields["user"] == user["id"]
        ]
    }


def _perform(request):
    guardian, forum, validate = request.guardian, request.forum, not request.is_true("skip_validations")
    is_reply = bool(request.params.get("topic_id"))
    fields = _reply_fields(request, validate) if is_reply else _topic_fields(request, validate)
    fields |= {"raw": validation.clean_raw(request, request.params.get("raw"), not is_reply, validate)}
    fields |= {"user": guardian.user_id, "created_at": request.params.get("created_at")}
    if not (guardian.is_staff or guardian.is_in("approve_unless_allowed_groups")):
        pending = {"id": forum.insert("reviewables", payload=json.dumps(fields)), "raw": fields["raw"]}
        count = len(forum.queued_posts())
        return {"action": "enqueued", "success": True, "pending_count": count, "pending_post": pending}
    post_id = forum.reply(**fields) if is_reply else forum.first_post(forum.create_topic(**fields))
    return posts.single(guardian, forum.get("posts", post_id)) | {"draft_sequence": 0}


def _reply_fields(request, validate):
    guardian, topic = request.guardian, request.forum.find("topics", id=request.integer("topic_id"))
    if request.is_true("whisper") and not guardian.is_whisperer:
        raise web.forbidden()
    if topic is None or not guardian.can_reply(topic):
        raise web.error(422, "Something has gone wrong. Perhaps this topic was closed or deleted.")
    most = guardian.settings["max_consecutive_replies"]
    if validate and most and not (guardian.is_staff or guardian.owns(topic)):
        statement = """
            SELECT user_id FROM posts WHERE topic_id = ? AND post_type = ? AND deleted_at IS NULL
            ORDER BY post_number DESC LIMIT ?
        """
        if request.forum.column(statement, topic["id"], REGULAR, most) == [guardian.user_id] * most:
            raise web.error(422, f"No more than {most} consecutive replies are allowed.")
    post_type = WHISPER if request.is_true("whisper") else REGULAR
    return {"topic": topic["id"], "reply_to": request.integer("reply_to_post_number", None), "post_type": post_type}


def _topic_fields(request, validate):
    guardian, settings = request.guardian, request.guardian.settings
    category_id = request.integer("category", None)
    if category_id is None and (settings["allow_uncategorized_topics"] or not validate):
        category_id = settings["uncategorized_category_id"]
    if category_id not in guardian.categories:
        raise web.error(422, "Category is invalid" if request.params.get("category") else "Category can't be blank")
    if not guardian.can_create_topic(category_id):
        raise web.forbidden()
    if external_id := request.params.get("external_id") or None:
        if not re.fullmatch("[A-Za-z0-9_-]{1,50}", str(external_id)):
            raise web.error(422, "External ID is invalid")
        # A deleted topic keeps its id, though /t/external_id/ no longer finds it.
        if request.forum.rows("SELECT 1 FROM topics WHERE lower(external_id) = lower(?)", external_id):
            raise web.error(422, "External ID has already been taken")
    return {
        "title": validation.clean_title(request, request.params.get("title"), validate=validate),
        "category": category_id,
        "tags": validation.clean_tags(request, category_id) if settings["tagging_enabled"] else [],
        "external_id": external_id,
    }
