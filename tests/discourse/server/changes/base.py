"""Look-ups and the outbox, which all changes use."""

import json

from tests.discourse.server.guardian import Guardian
from tests.discourse.server.schema import SYSTEM
from tests.discourse.server.serializers import posts, topics
from tests.discourse.server.store import Store, atomic
from tests.discourse.server.webhooks import Webhook


class Base(Store):
    def _named(self, table, reference, **by_name):
        if isinstance(reference, int):
            return self.get(table, reference)
        if (row := self.find(table, **by_name)) is None:
            raise LookupError(f"{table} has no row named {reference!r}.")
        return row

    def user(self, user):
        return self._named("users", user, username_lower=str(user).lower())

    def group(self, group):
        return self._named("groups", group, name=group)

    def tag(self, tag):
        return self._named("tags", tag, name=tag)

    def find_by_name(self, table, name):
        return next((row for row in self.where(table) if row["name"].lower() == name.lower()), None)

    def first_post(self, topic):
        return self.value("SELECT id FROM posts WHERE topic_id = ? ORDER BY post_number LIMIT 1", topic)

    def tags_of(self, topic):
        statement = "SELECT tags.* FROM tags JOIN topic_tags ON tag_id = tags.id WHERE topic_id = ? ORDER BY name"
        return self.rows(statement, topic)

    def answers_of(self, topic):
        statement = """
            SELECT answers.answer_post_id FROM discourse_solved_topic_answers AS answers
            JOIN discourse_solved_solved_topics AS solved ON solved.id = solved_topic_id WHERE topic_id = ?
        """
        return self.column(statement, topic)

    @atomic
    def take_webhooks(self):
        """Empty the outbox, and return what it held, oldest first."""
        instance = self.value("SELECT value FROM backup_metadata WHERE name = 'base_url'") or "http://127.0.0.1"
        webhooks = [Webhook(*row, instance) for row in self.where("_webhooks")]
        self.delete("_webhooks")
        return webhooks

    def ping(self):
        self._emit("ping", "ping", "OK")

    def _emit(self, event_type, event, payload):
        body = json.dumps({event_type: payload}, ensure_ascii=False, separators=(",", ":")).encode()
        self.insert("_webhooks", type=event_type, event=event, body=body)

    def _as_system(self):
        """Payloads are built as the system user, so they hold messages, whispers and e-mail addresses."""
        return Guardian(self, self.user(SYSTEM))

    def _emit_post(self, event, post, event_type="post"):
        self._emit(event_type, event, posts.in_webhook(self._as_system(), self.get("posts", post)))

    def _emit_topic(self, event, topic):
        self._emit("topic", event, topics.in_webhook(self._as_system(), self.get("topics", topic)))
