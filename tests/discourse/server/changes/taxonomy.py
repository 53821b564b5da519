"""Changes to categories, tags and tag groups. Permissions map a group to FULL, REPLY or READ."""

from tests.discourse.server.changes.base import Base
from tests.discourse.server.schema import EVERYONE, FULL
from tests.discourse.server.serializers import categories, tags
from tests.discourse.server.store import atomic
from tests.discourse.server.text import slugify


class TaxonomyChanges(Base):
    @atomic
    def create_category(self, name, parent=None, permissions=None, definition=True):
        """Returns the category's id. As in Discourse, it starts with a pinned topic that defines it."""
        category = self.insert("categories", name=name, slug=slugify(name), parent_category_id=parent)
        if permissions is not None:
            self._store_permissions(category, permissions)
        if definition:
            title, raw = f"About the {name} category", f"Say here what belongs in {name}."
            topic = self._add_topic(title, raw, category, "system", (), pinned_at=self.tick())
            self.update("categories", category, topic_id=topic)
        self._emit_category("category_created", category)
        return category

    def _emit_category(self, event, category):
        self._emit("category", event, categories.full(self._as_system(), self.get("categories", category)))

    def _grants(self, permissions):
        return {self.group(group)["id"]: permission for group, permission in permissions.items()}

    def _store_permissions(self, category, permissions):
        grants = self._grants(permissions)
        self.delete("category_groups", category_id=category)
        if grants.get(EVERYONE) != FULL:
            for group_id, permission in grants.items():
                self.insert("category_groups", category_id=category, group_id=group_id, permission_type=permission)
        self.update("categories", category, read_restricted=EVERYONE not in grants)

    @atomic
    def set_permissions(self, category, permissions):
        self._store_permissions(category, permissions)
        self._emit_category("category_updated", category)

    @atomic
    def update_category(self, category, **columns):
        """`columns` may set name, slug and parent_category_id."""
        self.update("categories", category, **columns)
        self._emit_category("category_updated", category)

    @atomic
    def limit_tags(self, category, tags=(), tag_groups=()):
        """Keep these tags and tag groups for this category, and for any other that names them."""
        self.delete("category_tags", category_id=category)
        self.delete("category_tag_groups", category_id=category)
        for tag in tags:
            self.insert("category_tags", category_id=category, tag_id=self.tag(tag)["id"])
        for tag_group in tag_groups:
            self.insert("category_tag_groups", category_id=category, tag_group_id=tag_group)
        self.update_category(category)

    @atomic
    def delete_category(self, category):
        definition = self.get("categories", category)["topic_id"]
        has_topics = any(row["id"] != definition for row in self.where("topics", category_id=category))
        if has_topics or self.find("categories", parent_category_id=category):
            raise ValueError("Only an empty category can be deleted.")
        self._emit_category("category_destroyed", category)
        if definition:
            self.purge_topic(definition)
        for table in ("category_groups", "category_tags", "category_tag_groups", "category_users"):
            self.delete(table, category_id=category)
        self.delete("categories", id=category)

    @atomic
    def create_tag(self, name):
        if self.find_by_name("tags", name):
            raise ValueError(f"The tag {name} exists.")
        tag = self.insert("tags", name=name)
        self._emit_tag("tag_created", tag)
        return tag

    def _emit_tag(self, event, tag):
        self._emit("tag", event, tags.single(self._as_system(), self.tag(tag)))

    @atomic
    def rename_tag(self, tag, name):
        self.update("tags", self.tag(tag)["id"], name=name)
        self._emit_tag("tag_updated", name)

    @atomic
    def delete_tag(self, tag):
        tag_id = self.tag(tag)["id"]
        for synonym in self.where("tags", target_tag_id=tag_id):
            self.delete_tag(synonym["id"])
        self._emit_tag("tag_destroyed", tag_id)
        for table in ("topic_tags", "tag_group_memberships", "category_tags", "tag_users"):
            self.delete(table, tag_id=tag_id)
        self.delete("tags", id=tag_id)

    @atomic
    def add_synonym(self, tag, name):
        """A tag that already has this name hands its topics over, with no webhook for them."""
        target, existing = self.tag(tag)["id"], self.find_by_name("tags", name)
        synonym = existing["id"] if existing else self.create_tag(name)
        self.execute("UPDATE tags SET target_tag_id = ?1 WHERE ?2 IN (id, target_tag_id)", target, synonym)
        for use in self.where("topic_tags", tag_id=synonym):
            self.delete("topic_tags", topic_id=use["topic_id"], tag_id=target)
            self.update("topic_tags", use["id"], tag_id=target)
        self._emit_tag("tag_updated", synonym)
        return synonym

    @atomic
    def create_tag_group(self, name, tags=(), permissions=None):
        tag_group = self.insert("tag_groups", name=name)
        self.update_tag_group(tag_group, tags, {EVERYONE: FULL} if permissions is None else permissions)
        return tag_group

    @atomic
    def update_tag_group(self, tag_group, tags=None, permissions=None):
        self.update("tag_groups", tag_group)
        if tags is not None:
            self.delete("tag_group_memberships", tag_group_id=tag_group)
            for tag in tags:
                self.insert("tag_group_memberships", tag_group_id=tag_group, tag_id=self.tag(tag)["id"])
        if permissions is not None:
            self.delete("tag_group_permissions", tag_group_id=tag_group)
            for group_id, kind in self._grants(permissions).items():
                self.insert("tag_group_permissions", tag_group_id=tag_group, group_id=group_id, permission_type=kind)

    @atomic
    def delete_tag_group(self, tag_group):
        for table in ("tag_group_memberships", "tag_group_permissions", "category_tag_groups"):
            self.delete(table, tag_group_id=tag_group)
        self.delete("tag_groups", id=tag_group)
