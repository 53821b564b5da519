"""Changes to users, groups and memberships."""

from tests.discourse.server.changes.base import Base
from tests.discourse.server.counters import recount
from tests.discourse.server.guardian import automatic_groups_of
from tests.discourse.server.serializers import people
from tests.discourse.server.store import atomic
from tests.discourse.server.text import to_time

_TABLES_WITH_USER = (
    *("user_emails", "group_users", "category_users", "topic_users", "tag_users", "ignored_users"),
    *("topic_allowed_users", "post_actions", "_keys"),
)


class PeopleChanges(Base):
    @atomic
    def create_user(self, username, name=None, email=None, **columns):
        """`columns` may set admin, moderator, staged, active and trust_level. Returns the user's id."""
        if self.find("users", username_lower=username.lower()):
            raise ValueError(f"The username {username} is taken.")
        columns = {"active": not columns.get("staged"), **columns}
        user = self.insert("users", username=username, username_lower=username.lower(), name=name, **columns)
        self.insert("user_emails", user_id=user, email=email or f"member{user}@example.invalid")
        self._refresh_automatic_groups(user)
        self._emit_user("user_created", user)
        return user

    def _emit_user(self, event, user):
        self._emit("user", event, people.webhook_user(self._as_system(), self.user(user)))

    def _refresh_automatic_groups(self, user):
        row = self.user(user)
        wanted = automatic_groups_of(row)
        for group in self.where("groups", automatic=True):
            membership = {"group_id": group["id"], "user_id": row["id"]}
            if group["id"] not in wanted:
                self.delete("group_users", **membership)
            elif not self.find("group_users", **membership):
                self.insert("group_users", **membership)

    @atomic
    def _update_user(self, user, event=None, **columns):
        user_id = self.user(user)["id"]
        self.update("users", user_id, **columns)
        if columns.keys() & {"admin", "moderator", "trust_level"}:
            self._refresh_automatic_groups(user_id)
        if event:
            self._emit_user(event, user_id)

    def rename_user(self, user, username):
        self._update_user(user, "user_updated", username=username, username_lower=username.lower())

    def set_full_name(self, user, name):
        self._update_user(user, "user_updated", name=name)

    def suspend(self, user, till="3026-01-01"):
        self._update_user(user, "user_suspended", suspended_at=self.tick(), suspended_till=to_time(till))

    def unsuspend(self, user):
        self._update_user(user, "user_unsuspended", suspended_at=None, suspended_till=None)

    def deactivate(self, user):
        self._update_user(user, active=False)

    def activate(self, user):
        self._update_user(user, active=True)

    def set_admin(self, user, admin=True):
        self._update_user(user, admin=admin)

    def set_moderator(self, user, moderator=True):
        self._update_user(user, moderator=moderator)

    def set_trust_level(self, user, level):
        self._update_user(user, trust_level=level)

    @atomic
    def delete_user(self, user):
        """The user's posts are deleted too, and lose their author."""
        user_id = self.user(user)["id"]
        for post in self.where("posts", user_id=user_id, deleted_at=None):
            self.delete_post(post["id"])
        self._emit_user("user_destroyed", user_id)
        for table in ("posts", "topics"):
            self.execute(f"UPDATE {table} SET user_id = NULL WHERE user_id = ?", user_id)
        for table in _TABLES_WITH_USER:
            self.delete(table, user_id=user_id)
        self.delete("assignments", assigned_to_type="User", assigned_to_id=user_id)
        self.delete("users", id=user_id)
        recount(self)

    @atomic
    def mute(self, user, category=None, topic=None, tag=None):
        muted = {"category": category, "topic": topic, "tag": tag and self.tag(tag)["id"]}
        for kind, row_id in muted.items():
            if row_id is not None:
                columns = {f"{kind}_id": row_id, "user_id": self.user(user)["id"]}
                self.insert(f"{kind}_users", notification_level=0, **columns)

    def ignore(self, user, ignored):
        self.insert("ignored_users", user_id=self.user(user)["id"], ignored_user_id=self.user(ignored)["id"])

    @atomic
    def create_group(self, name, members=(), **columns):
        """`columns` may set id, visibility_level, members_visibility_level and assignable_level."""
        group = self.insert("groups", name=name, **columns)
        self._emit_group("group_created", group)
        for user in members:
            self.add_member(group, user)
        return group

    def _emit_group(self, event, group):
        self._emit("group", event, people.group(self._as_system(), self.group(group)))

    @atomic
    def update_group(self, group, **columns):
        group_id = self.group(group)["id"]
        self.update("groups", group_id, **columns)
        self._emit_group("group_updated", group_id)

    @atomic
    def delete_group(self, group):
        group_id = self.group(group)["id"]
        self._emit_group("group_destroyed", group_id)
        for table in ("group_users", "category_groups", "tag_group_permissions"):
            self.delete(table, group_id=group_id)
        self.delete("assignments", assigned_to_type="Group", assigned_to_id=group_id)
        self.delete("groups", id=group_id)

    def _membership(self, group, user):
        return {"group_id": self.group(group)["id"], "user_id": self.user(user)["id"]}

    @atomic
    def add_member(self, group, user, owner=False):
        if not self.find("group_users", **self._membership(group, user)):
            row = self.get("group_users", self.insert("group_users", owner=owner, **self._membership(group, user)))
            self._emit("group_user", "user_added_to_group", people.membership(row))

    @atomic
    def remove_member(self, group, user):
        if row := self.find("group_users", **self._membership(group, user)):
            self.delete("group_users", id=row["id"])
            self._emit("group_user", "user_removed_from_group", people.membership(row))
