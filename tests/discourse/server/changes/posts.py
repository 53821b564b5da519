"""Changes to posts."""

import json

from tests.discourse.server.changes.base import Base
from tests.discourse.server.counters import recount
from tests.discourse.server.schema import MODERATOR_ACTION, REGULAR, SMALL_ACTION, SYSTEM, WHISPER
from tests.discourse.server.serializers import people, posts
from tests.discourse.server.store import atomic
from tests.discourse.server.text import cook, to_time


class PostChanges(Base):
    @atomic
    def reply(self, topic, raw, user=SYSTEM, reply_to=None, post_type=REGULAR, created_at=None):
        """`reply_to` is a post number. Returns the post's id."""
        if self.find("posts", topic_id=topic, post_number=reply_to, post_type=WHISPER):
            post_type = WHISPER
        post = self._add_post(topic, raw, user, post_type, to_time(created_at), reply_to_post_number=reply_to)
        self._emit_post("post_created", post)
        return post

    def whisper(self, topic, raw, user=SYSTEM, reply_to=None):
        return self.reply(topic, raw, user, reply_to, post_type=WHISPER)

    def _next_post_number(self, topic):
        return self.value("SELECT coalesce(max(post_number), 0) + 1 FROM posts WHERE topic_id = ?", topic)

    def _add_post(self, topic, raw, user, post_type, created_at=None, **columns):
        created_at = created_at or self.tick()
        columns |= {"created_at": created_at, "last_version_at": created_at, "version": 1, "post_type": post_type}
        columns |= {"raw": raw, "cooked": cook(raw), "post_number": self._next_post_number(topic)}
        post = self.insert("posts", topic_id=topic, user_id=None if user is None else self.user(user)["id"], **columns)
        bumps = post_type in (REGULAR, MODERATOR_ACTION)
        self.update("topics", topic, **({"bumped_at": created_at} if bumps else {}))
        recount(self, topic)
        return post

    def _add_notice(self, topic, action_code, user, post_type=SMALL_ACTION):
        self._emit_post("post_created", self._add_post(topic, "", user, post_type, action_code=action_code))

    def _revise(self, post, **columns):
        """Every edit makes a version. Discourse's five minutes of grace are not modelled."""
        row, time = self.get("posts", post), self.tick()
        columns |= {"version": row["version"] + 1, "last_version_at": time, "updated_at": time}
        self.update("posts", post, touch=False, **columns)
        is_last = row["post_number"] == self.get("topics", row["topic_id"])["highest_post_number"]
        if is_last and self.dialect.editing_last_post_bumps:
            self.update("topics", row["topic_id"], touch=False, bumped_at=time)

    @atomic
    def edit_post(self, post, raw):
        row = self.get("posts", post)
        if raw != row["raw"]:
            self._revise(post, raw=raw, cooked=cook(raw))
            if not self.get("topics", row["topic_id"])["deleted_at"]:
                self._emit_post("post_edited", post)

    @atomic
    def delete_post(self, post):
        """Deleting a first post deletes its topic, and leaves the replies as they are."""
        self._set_deleted_at(post, self.tick(), "destroyed")
        self.unaccept(post)

    @atomic
    def recover_post(self, post):
        self._set_deleted_at(post, None, "recovered")

    def _set_deleted_at(self, post, deleted_at, event):
        topic = self.get("posts", post)["topic_id"]
        is_first = post == self.first_post(topic)
        self.update("posts", post, touch=False, deleted_at=deleted_at)
        if is_first:
            self.update("topics", topic, touch=False, deleted_at=deleted_at)
        recount(self, topic)
        self._emit_post(f"post_{event}", post)
        if is_first:
            self._emit_topic(f"topic_{event}", topic)

    @atomic
    def withdraw_post(self, post):
        """An author's own deletion, which leaves the post in place but still sends post_destroyed."""
        self.edit_post(post, "(post deleted by author)")
        self.update("posts", post, touch=False, user_deleted=True)
        self._emit_post("post_destroyed", post)

    @atomic
    def purge_post(self, post):
        """Delete a reply for good, so that not even an admin finds it."""
        self.delete_post(post)
        self.delete("assignments", target_type="Post", target_id=post)
        self.delete("posts", id=post)

    @atomic
    def hide_post(self, post, hidden=True):
        self.update("posts", post, touch=False, hidden=hidden)

    @atomic
    def like(self, post, user):
        user = self.user(user)
        if not self.find("post_actions", post_id=post, user_id=user["id"]):
            self.insert("post_actions", post_id=post, user_id=user["id"])
            self._add_likes(post, 1)
            system = self._as_system()
            liked = posts.in_webhook(system, self.get("posts", post))
            self._emit("like", "post_liked", {"post": liked, "user": people.basic_user(system, user)})

    @atomic
    def unlike(self, post, user):
        if like := self.find("post_actions", post_id=post, user_id=self.user(user)["id"]):
            self.delete("post_actions", id=like["id"])
            self._add_likes(post, -1)

    def _add_likes(self, post, number):
        row = self.get("posts", post)
        self.update("posts", post, touch=False, like_count=row["like_count"] + number)
        recount(self, row["topic_id"])

    @atomic
    def move_posts(self, post_ids, to_topic, user=SYSTEM):
        """Move posts of one topic to the end of another. A first post is copied instead. Nothing is bumped."""
        rows = sorted((self.get("posts", post) for post in post_ids), key=lambda row: row["post_number"])
        (source,) = {row["topic_id"] for row in rows}
        bumped_at, numbers = self.get("topics", to_topic)["bumped_at"], {}
        for row in rows:
            number = numbers[row["post_number"]] = self._next_post_number(to_topic)
            if row["post_number"] == 1:
                self.reply(to_topic, row["raw"], row["user_id"], created_at=row["created_at"])
                continue
            self._remove_answer(row)
            place = {"topic_id": to_topic, "post_number": number}
            reply_to = numbers.get(row["reply_to_post_number"])
            self.update("posts", row["id"], touch=False, reply_to_post_number=reply_to, **place)
            for assignment in self.where("assignments", target_type="Post", target_id=row["id"]):
                self.update("assignments", assignment["id"], topic_id=to_topic)
        self.update("topics", to_topic, bumped_at=bumped_at)
        recount(self, to_topic)
        self._add_notice(source, "split_topic", user)

    def queued_posts(self):
        return [row["id"] for row in self.where("reviewables")]

    @atomic
    def approve(self, queued):
        """Publish a post that waits for approval, and return its id."""
        fields = json.loads(self.get("reviewables", queued)["payload"])
        self.delete("reviewables", id=queued)
        return self.reply(**fields) if "topic" in fields else self.first_post(self.create_topic(**fields))
