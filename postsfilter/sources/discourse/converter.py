"""Converts Discourse's tables to records."""

from collections import defaultdict
from typing import Any

from postsfilter.sources import records
from postsfilter.sources.discourse import permissions
from postsfilter.sources.discourse.settings import Settings, normalise
from postsfilter.sources.errors import SourceError
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Row, Tables

# Nothing else is read: no e-mail address, password hash or IP address.
COLUMNS = {
    "backup_metadata": ("name", "value"),
    "site_settings": ("name", "value", "updated_at"),
    "users": (
        *("id", "username", "name", "admin", "moderator", "staged", "active", "suspended_till", "trust_level"),
        "updated_at",
    ),
    "groups": ("id", "name", "automatic", "visibility_level", "members_visibility_level", "visible", "updated_at"),
    "group_users": ("group_id", "user_id", "updated_at"),
    "categories": ("id", "name", "slug", "parent_category_id", "read_restricted", "updated_at"),
    "category_groups": ("category_id", "group_id", "permission_type", "updated_at"),
    "tags": ("id", "name", "target_tag_id"),
    "tag_group_memberships": ("tag_id", "tag_group_id"),
    "tag_group_permissions": ("tag_group_id", "group_id", "permission_type"),
    "category_tags": ("category_id", "tag_id"),
    "category_tag_groups": ("category_id", "tag_group_id"),
    "topic_tags": ("topic_id", "tag_id"),
    "shared_drafts": ("topic_id",),
    "topics": (
        *("id", "title", "slug", "user_id", "category_id", "archetype", "visible", "closed", "archived"),
        *("views", "created_at", "updated_at", "deleted_at"),
    ),
    "posts": (
        *("id", "topic_id", "post_number", "user_id", "raw", "cooked", "post_type", "action_code", "hidden"),
        *("reply_to_post_number", "like_count", "score", "created_at", "updated_at", "last_version_at", "deleted_at"),
    ),
}

SYSTEM_USER = -1
_REGULAR, _MODERATOR_ACTION, WHISPER = 1, 2, 4
# Any other topic is a private message, or of a kind that a plugin has added.
MIRRORED_ARCHETYPES = ("regular", "banner")


def is_notice(post_type: int, action_code: str | None) -> bool:
    """Notices for staff, such as "assigned", are whispers with an action code."""
    return post_type not in (_REGULAR, _MODERATOR_ACTION, WHISPER) or bool(post_type == WHISPER and action_code)


def stage(tables: Tables, staging: Staging, name: str) -> None:
    for table in ("topics", "posts"):
        if table not in tables:
            raise SourceError.at(name, None, f"this is not Discourse's: it has no table public.{table}.")
    converter = Converter(tables, staging, Settings.from_tables(tables))
    converter.stage_forum()
    converter.stage_categories()
    converter.stage_topics(converter.stage_tags())
    converter.stage_posts()
    converter.stage_people()
    tables.stage_plugin_records(staging, name)


class Converter:
    def __init__(self, tables: Tables, staging: Staging, settings: Settings) -> None:
        self.tables, self.staging, self.summary = tables, staging, staging.summary
        self.settings = settings
        self.pseudo_groups = permissions.pseudo_groups(tables)
        self.authors: set[int | None] = set()
        archetypes = ((row, normalise(row.text("archetype") or "regular")) for row in tables.rows("topics"))
        self.private_topics = {row.id() for row, archetype in archetypes if archetype not in MIRRORED_ARCHETYPES}

    def stage_forum(self) -> None:
        # Rows that are left out also date the source: the newest topic may have become a private message.
        for table in (table for table, columns in COLUMNS.items() if "updated_at" in columns):
            for row in self.tables.rows(table):
                for column in ("created_at", "updated_at", "deleted_at"):
                    self.staging.advance_as_of(row.time(column))
        logged_in = permissions.logged_in_group(self.pseudo_groups)
        self.staging.forum = records.ForumRecord(
            format=records.FORMAT,
            name=self.settings.text("title"),
            url=self.settings.text("base_url"),
            login_required=self.settings.is_restriction_on("login_required"),
            logged_in_group=logged_in,
            draft_readers=permissions.draft_readers(self.settings, logged_in),
            restricts_admins=self.settings.is_restriction_on("suppress_secured_categories_from_admin"),
        )

    def stage_people(self) -> None:
        for row in self.tables.rows("users"):
            # A staged user is someone who only sent an e-mail, and is named after its address.
            if row.flag("staged") and row.id() not in self.authors:
                self.summary.note("staged users with no post, left out")
                continue
            self._add(
                records.MemberRecord,
                row,
                username=row.text("username"),
                name=row.text("name"),
                admin=row.flag("admin"),
                moderator=row.flag("moderator"),
                system=row.id() == SYSTEM_USER,
                trust_level=row.count("trust_level"),
                **self._suspension_fields(row),
            )
        members = defaultdict(list)
        for row in self.tables.rows("group_users"):
            members[row.id("group_id")].append(row.id("user_id"))
        whisperers = permissions.whisper_groups(self.settings)
        for row in self.tables.rows("groups"):
            if row.id() not in self.pseudo_groups:
                self._add(
                    records.GroupRecord,
                    row,
                    name=row.text("name"),
                    members=members[row.id()],
                    visibility=permissions.group_visibility(row),
                    whispers=row.id() in whisperers,
                )

    def stage_categories(self) -> None:
        grants = permissions.read_grants(self.tables, "category_groups", "category_id")
        for row in self.tables.rows("categories"):
            self._add(
                records.CategoryRecord,
                row,
                name=row.text("name"),
                slug=row.text("slug"),
                parent=row.integer("parent_category_id"),
                **permissions.category_access(row, grants[row.id()]),
            )

    def stage_tags(self) -> dict[int, int]:
        """Stage the tags, and return the id of the tag that each synonym stands for."""
        rows = {row.id(): row for row in self.tables.rows("tags")}
        targets = {
            tag_id: row.id("target_tag_id")
            for tag_id, row in rows.items()
            if (target := rows.get(row.integer("target_tag_id") or 0)) and not target.text("target_tag_id")
        }
        synonyms = defaultdict(list)
        for tag_id, target_id in targets.items():
            synonyms[target_id].append(rows[tag_id].text("name"))
        readers, categories = permissions.tag_readers(self.tables), permissions.tag_categories(self.tables)
        privacy_of_uses = defaultdict(set)
        for row in self.tables.rows("topic_tags"):
            privacy_of_uses[targets.get(row.id("tag_id"), row.id("tag_id"))].add(
                row.id("topic_id") in self.private_topics
            )
        for tag_id, row in rows.items():
            if privacy_of_uses[tag_id] == {True}:
                self.summary.note("tags of private messages alone, left out")
            elif tag_id not in targets:
                limits = {"readers": readers.get(tag_id), "categories": categories.get(tag_id)}
                self._add(records.TagRecord, row, name=row.text("name"), synonyms=synonyms[tag_id], **limits)
        return targets

    def stage_topics(self, synonym_targets: dict[int, int]) -> None:
        tags = defaultdict(list)
        for row in self.tables.rows("topic_tags"):
            tags[row.id("topic_id")].append(synonym_targets.get(row.id("tag_id"), row.id("tag_id")))
        drafts = {row.id("topic_id") for row in self.tables.rows("shared_drafts")}
        draft_categories = self.settings.ids("shared_drafts_category")
        for row in self.tables.rows("topics"):
            if row.id() in self.private_topics:
                continue
            is_draft = row.id() in drafts or row.integer("category_id") in draft_categories
            self._add(
                records.TopicRecord,
                row,
                title=row.text("title") or "",
                slug=row.text("slug"),
                category=row.integer("category_id"),
                kind="draft" if is_draft else "regular",
                closed=row.flag("closed"),
                archived=row.flag("archived"),
                listed=row.flag("visible"),
                view_count=row.count("views"),
                tags=tags.pop(row.id(), []),
                **self._common_fields(row),
            )
        self.summary.note("private messages, left out", len(self.private_topics))

    def stage_posts(self) -> None:
        for row in self.tables.rows("posts"):
            post_type = row.integer("post_type") or _REGULAR
            if row.id("topic_id") in self.private_topics:
                continue
            if row.id("post_number") < 1:
                self.summary.note("posts numbered below 1, left out")
                continue
            if is_notice(post_type, row.text("action_code")):
                self.summary.note("small-action notices, left out")
                continue
            self._add(
                records.PostRecord,
                row,
                topic=row.id("topic_id"),
                number=row.integer("post_number"),
                raw=row.text("raw") or "",
                cooked=row.text("cooked"),
                updated_at=row.time("last_version_at") or row.time("updated_at"),
                whisper=post_type == WHISPER,
                hidden=row.flag("hidden"),
                like_count=max(row.integer("like_count") or 0, 0),
                score=row.number("score"),
                reply_to=row.integer("reply_to_post_number"),
                **self._common_fields(row),
            )

    def _common_fields(self, row: Row) -> dict[str, Any]:
        author = row.integer("user_id")
        self.authors.add(author)
        return {"deleted": bool(row.time("deleted_at")), "author": author, "created_at": row.time("created_at")}

    def _suspension_fields(self, user: Row) -> dict[str, Any]:
        active = user.flag("active")
        try:
            return {"active": active, "suspended_till": user.time("suspended_till")}
        except SourceError:
            # Such as 9999-12-31 or infinity, which scripts write for a suspension without end.
            self.summary.note("suspensions whose end could not be read, taken as endless")
            return {"active": False}

    def _add(self, record_class: type, row: Row, **fields: Any) -> None:
        self.staging.add(record_class, {"id": row.id(), **fields}, row.file, row.line)
