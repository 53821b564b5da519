"""Changes to topics."""

from tests.discourse.server.changes.base import Base
from tests.discourse.server.schema import MESSAGE, REGULAR, SYSTEM
from tests.discourse.server.store import atomic
from tests.discourse.server.text import slugify, to_time


class TopicChanges(Base):
    @atomic
    def create_topic(self, title, raw, category, user=SYSTEM, tags=(), created_at=None, **columns):
        """Returns the topic's id. Tags that do not exist are created."""
        return self._announce(self._add_topic(title, raw, category, user, tags, created_at, **columns))

    @atomic
    def create_message(self, title, raw, user, recipients, tags=()):
        topic = self._add_topic(title, raw, None, user, tags, archetype=MESSAGE)
        for user_id in {self.user(each)["id"] for each in (user, *recipients)}:
            self.insert("topic_allowed_users", topic_id=topic, user_id=user_id)
        return self._announce(topic)

    @atomic
    def create_draft(self, title, raw, destination, user=SYSTEM, tags=()):
        if self.settings.drafts_category is None:
            raise LookupError("Set shared_drafts_category first.")
        topic = self._add_topic(title, raw, self.settings.drafts_category, user, tags)
        self.insert("shared_drafts", topic_id=topic, category_id=destination)
        return self._announce(topic)

    def _add_topic(self, title, raw, category, user, tags, created_at=None, **columns):
        created_at = to_time(created_at) or self.tick()
        columns |= {"title": title, "slug": slugify(title) or "topic", "category_id": category}
        topic = self.insert("topics", user_id=self.user(user)["id"], created_at=created_at, **columns)
        self._store_tags(topic, tags)
        self._add_post(topic, raw, user, REGULAR, created_at)
        return topic

    def _announce(self, topic):
        self._emit_topic("topic_created", topic)
        self._emit_post("post_created", self.first_post(topic))
        return topic

    def _store_tags(self, topic, tags):
        """Return whether anything changed. A synonym stands for its target."""
        wanted = set()
        for tag in tags:
            row = self.tag(tag) if isinstance(tag, int) else self.find_by_name("tags", tag)
            wanted.add(row["target_tag_id"] or row["id"] if row else self.create_tag(tag))
        present = {row["id"] for row in self.tags_of(topic)}
        for tag_id in present - wanted:
            self.delete("topic_tags", topic_id=topic, tag_id=tag_id)
        for tag_id in sorted(wanted - present):
            self.insert("topic_tags", topic_id=topic, tag_id=tag_id)
        return wanted != present

    def _revise_topic(self, topic, **columns):
        """A change to a topic is a new version of its first post, yet only topic_edited is sent."""
        self.update("topics", topic, **columns)
        self._revise(self.first_post(topic))
        if not self.get("topics", topic)["deleted_at"]:
            self._emit_topic("topic_edited", topic)

    @atomic
    def retitle(self, topic, title):
        if title != self.get("topics", topic)["title"]:
            self._revise_topic(topic, title=title, slug=slugify(title) or "topic")

    @atomic
    def move_topic(self, topic, category):
        if self.get("categories", category)["id"] != self.get("topics", topic)["category_id"]:
            self._revise_topic(topic, category_id=category)

    @atomic
    def set_tags(self, topic, tags):
        if self._store_tags(topic, tags):
            self._revise_topic(topic)

    @atomic
    def publish_draft(self, topic):
        destination = self.find("shared_drafts", topic_id=topic)["category_id"]
        self.delete("shared_drafts", topic_id=topic)
        self._revise_topic(topic, category_id=destination, bumped_at=self.tick())

    @atomic
    def convert_to_message(self, topic, user=SYSTEM):
        self.delete("shared_drafts", topic_id=topic)
        for user_id in self.column("SELECT DISTINCT user_id FROM posts WHERE topic_id = ? AND user_id", topic):
            self.insert("topic_allowed_users", topic_id=topic, user_id=user_id)
        self._revise_topic(topic, archetype=MESSAGE, category_id=None)
        self._add_notice(topic, "private_topic", user)

    @atomic
    def convert_to_topic(self, topic, category, user=SYSTEM):
        self.delete("topic_allowed_users", topic_id=topic)
        self._revise_topic(topic, archetype="regular", category_id=category)
        self._add_notice(topic, "public_topic", user)

    @atomic
    def set_status(self, topic, status, enabled, user=SYSTEM):
        """`status` is closed, archived, visible, pinned or pinned_globally."""
        row = self.get("topics", topic)
        if status.startswith("pinned"):
            columns = {"pinned_at": self.tick() if enabled else None, "pinned_globally": enabled and status != "pinned"}
        else:
            columns = {status: enabled} if row[status] != enabled else {}
        if columns:
            if columns == {"closed": False} and self.dialect.counts_small_actions:
                columns["bumped_at"] = self.tick()
            self._add_notice(topic, f"{status}.{'enabled' if enabled else 'disabled'}", user)
            self.update("topics", topic, touch=False, **columns)
        self._emit_topic(f"topic_{status}_status_updated", topic)

    def close_topic(self, topic, closed=True):
        self.set_status(topic, "closed", closed)

    def archive_topic(self, topic, archived=True):
        self.set_status(topic, "archived", archived)

    def unlist_topic(self, topic, unlisted=True):
        self.set_status(topic, "visible", not unlisted)

    def pin_topic(self, topic, globally=True):
        self.set_status(topic, "pinned_globally" if globally else "pinned", True)

    def delete_topic(self, topic):
        self.delete_post(self.first_post(topic))

    def recover_topic(self, topic):
        self.recover_post(self.first_post(topic))

    @atomic
    def purge_topic(self, topic):
        """Delete a topic for good, so that not even an admin finds it."""
        self.delete_topic(topic)
        for post in self.where("posts", topic_id=topic):
            self._remove_answer(post)
        for table in ("posts", "topic_tags", "shared_drafts", "assignments", "topic_allowed_users", "topic_users"):
            self.delete(table, topic_id=topic)
        self.delete("topics", id=topic)
