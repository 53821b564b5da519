"""Converts a PostsFilter archive to rows of Discourse's tables."""

import json

from tests.discourse.server.dumps import open_text
from tests.discourse.server.schema import EVERYONE, FULL, MESSAGE, READ, REGULAR, STAFF, WHISPER
from tests.discourse.server.settings import to_column
from tests.discourse.server.text import cook, to_time

_VISIBILITY_LEVELS = {"everyone": 0, "logged_in": 1, "members": 2, "staff": 3}
_OWNERS = 4


def read_rows(path):
    converter = _Converter()
    with open_text(path) as lines:
        for record in (json.loads(line) for line in lines if line.strip()):
            is_kept = not record.get("deleted") or record["type"] in ("topic", "post")
            if is_kept and record["type"] != "end":
                yield from getattr(converter, record["type"])(record)
    yield from converter.finish()


def _setting(name, value):
    return "site_settings", {"name": name, "value": to_column(value)}


def _pick(record, *names):
    return {name: record[name] for name in names if name in record}


def _common(record):
    created_at = to_time(record["created_at"])
    return {
        "id": record["id"],
        "user_id": record.get("author"),
        "created_at": created_at,
        "deleted_at": created_at if record.get("deleted") else None,
    }


class _Converter:
    """Has a method for each type of record."""

    def __init__(self):
        self.group_ids, self.whisper_groups, self.synonyms = set(), [], []
        self.draft_categories, self.other_categories, self.post_topics = set(), set(), {}
        self.answers = []

    def forum(self, record):
        yield _setting("title", record.get("name", ""))
        yield _setting("login_required", record.get("login_required", False))
        yield _setting("suppress_secured_categories_from_admin", record.get("restricts_admins", False))
        if record.get("draft_readers") is not None:
            yield _setting("shared_drafts_allowed_groups", record["draft_readers"])

    def member(self, record):
        fields = _pick(record, "id", "username", "name", "admin", "moderator", "active")
        yield "users", fields | {"suspended_till": to_time(record.get("suspended_till"))}

    def group(self, record):
        self.group_ids.add(record["id"])
        if record.get("whispers"):
            self.whisper_groups.append(record["id"])
        level = _VISIBILITY_LEVELS.get(record.get("visibility", "everyone"), _OWNERS)
        yield "groups", _pick(record, "id", "name") | {"visibility_level": level}
        for user_id in record.get("members", ()):
            yield "group_users", {"group_id": record["id"], "user_id": user_id}

    def category(self, record):
        readers, writers = record.get("readers"), record.get("writers")
        fields = {"parent_category_id": record.get("parent"), "read_restricted": readers is not None}
        yield "categories", _pick(record, "id", "name", "slug") | fields
        if writers is None:
            grants = dict.fromkeys(readers or (), FULL)
        elif readers is None:
            grants = {EVERYONE: READ} | dict.fromkeys(writers, FULL)
        else:
            grants = {group_id: FULL if group_id in writers else READ for group_id in readers}
        for group_id, permission in grants.items():
            yield "category_groups", {"category_id": record["id"], "group_id": group_id, "permission_type": permission}

    def tag(self, record):
        tag_id = record["id"]
        yield "tags", _pick(record, "id", "name")
        self.synonyms += [{"name": name, "target_tag_id": tag_id} for name in record.get("synonyms", ())]
        for category_id in record.get("categories") or ():
            yield "category_tags", {"category_id": category_id, "tag_id": tag_id}
        if record.get("readers") is not None:
            yield "tag_groups", {"id": tag_id, "name": f"Readers of {record['name']}"}
            yield "tag_group_memberships", {"tag_id": tag_id, "tag_group_id": tag_id}
            for group_id in record["readers"]:
                yield "tag_group_permissions", {"tag_group_id": tag_id, "group_id": group_id}

    def topic(self, record):
        kind, category_id = record.get("kind", "regular"), record.get("category")
        is_message = kind not in ("regular", "draft")
        fields = {
            "archetype": MESSAGE if is_message else "regular",
            "category_id": None if is_message else category_id,
            "visible": record.get("listed", True),
        }
        yield "topics", _common(record) | _pick(record, "title", "slug", "closed", "archived") | fields
        (self.draft_categories if kind == "draft" else self.other_categories).add(category_id)
        if kind == "draft":
            yield "shared_drafts", {"topic_id": record["id"], "category_id": category_id}
        for tag_id in record.get("tags", ()):
            yield "topic_tags", {"topic_id": record["id"], "tag_id": tag_id}

    def post(self, record):
        self.post_topics[record["id"]] = record["topic"]
        fields = {
            "topic_id": record["topic"],
            "post_number": record["number"],
            "cooked": record.get("cooked") or cook(record["raw"]),
            "updated_at": to_time(record.get("updated_at")),
            "post_type": WHISPER if record.get("whisper") else REGULAR,
            "reply_to_post_number": record.get("reply_to"),
        }
        yield "posts", _common(record) | _pick(record, "raw", "hidden", "like_count", "score") | fields

    def solution(self, record):
        self.answers.append(record["post"])
        return ()

    def assignment(self, record):
        kind, assignee = ("Group", record["group"]) if record.get("member") is None else ("User", record["member"])
        yield "assignments", {"topic_id": record["topic"], "assigned_to_id": assignee, "assigned_to_type": kind}

    def finish(self):
        yield from (("tags", synonym) for synonym in self.synonyms)
        for post_id in self.answers:
            yield "discourse_solved_solved_topics", {"topic_id": self.post_topics[post_id], "answer_post_id": post_id}
        # Unless the setting names some group, not even an admin sees whispers.
        yield _setting("whispers_allowed_groups", self.whisper_groups or [max({STAFF - 1, *self.group_ids}) + 1])
        if len(self.draft_categories) > 1 or self.draft_categories & {None, *self.other_categories}:
            raise ValueError("Discourse keeps all its drafts, and nothing else, in one category.")
        if self.draft_categories:
            yield _setting("shared_drafts_category", self.draft_categories)
