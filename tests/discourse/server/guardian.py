"""Who may see and do what, by Discourse's rules."""

from collections import defaultdict
from functools import cached_property

from tests.discourse.server import schema
from tests.discourse.server.schema import EVERYONE, FULL, MESSAGE, READ, REPLY, WHISPER


def automatic_groups_of(user):
    if user["staged"]:
        return set()
    staff = {schema.ADMINS} if user["admin"] else set()
    staff |= {schema.MODERATORS} if user["moderator"] else set()
    trust_levels = range(schema.TRUST_LEVEL_0, schema.TRUST_LEVEL_0 + user["trust_level"] + 1)
    return {*staff, *([schema.STAFF] if staff else ()), *trust_levels}


class Guardian:
    """Lasts for one request or one webhook, as it caches what it reads."""

    def __init__(self, forum, user):
        self.forum, self.user = forum, user
        self.settings, self.dialect = forum.settings, forum.dialect
        self.user_id = user["id"] if user else None
        self.is_admin = bool(user and user["admin"])
        self.is_staff = self.is_admin or bool(user and user["moderator"])
        self.is_suppressed = self.settings["suppress_secured_categories_from_admin"]
        self.prefix = forum.config("prefix", "")
        self._users = {}

    def find_user(self, user_id):
        if user_id not in self._users:
            self._users[user_id] = self.forum.find("users", id=user_id)
        return self._users[user_id]

    def is_suspended(self, user):
        return bool(user["suspended_till"]) and user["suspended_till"] > self.forum.now()

    def has_plugin(self, plugin):
        return plugin in self.dialect.plugins and self.settings[f"{plugin}_enabled"]

    @cached_property
    def memberships(self):
        return {row["group_id"]: row for row in self.forum.where("group_users", user_id=self.user_id)}

    @cached_property
    def group_ids(self):
        """A dump may lack some automatic groups, so those are implied, unless a custom group has the id."""
        implied = automatic_groups_of(self.user) if self.user else set()
        if self.dialect.pseudo_groups:
            implied.add(schema.LOGGED_IN if self.user else schema.ANONYMOUS)
        return set(self.memberships) | implied - set(self.forum.column("SELECT id FROM groups WHERE NOT automatic"))

    def is_in(self, setting):
        return bool(self.user and self.settings.ids(setting) & {EVERYONE, *self.group_ids})

    @cached_property
    def is_whisperer(self):
        groups = self.settings.ids("whispers_allowed_groups")
        return bool(groups and (self.is_admin or groups & set(self.memberships)))

    @cached_property
    def can_see_drafts(self):
        return self.is_admin or self.is_in("shared_drafts_allowed_groups")

    @cached_property
    def can_assign(self):
        return self.is_admin or self.is_in("assign_allowed_on_groups")

    @cached_property
    def can_tag_messages(self):
        return self.user_id == schema.SYSTEM or self.is_in("pm_tags_allowed_for_groups")

    @property
    def loads_categories_lazily(self):
        return bool(self.settings.ids("lazy_load_categories_groups") & {EVERYONE, *self.group_ids})

    @cached_property
    def categories(self):
        return {row["id"]: row for row in self.forum.rows("SELECT * FROM categories ORDER BY position, id")}

    @cached_property
    def _category_grants(self):
        grants = defaultdict(dict)
        for row in self.forum.where("category_groups"):
            grants[row["category_id"]][row["group_id"]] = row["permission_type"]
        return grants

    def _is_granted(self, category_id, weakest):
        grants, groups = self._category_grants[category_id], self.group_ids
        if not self.categories[category_id]["read_restricted"]:
            if weakest == READ or not grants:
                return True
            groups = {EVERYONE, *groups}
        return any(grants[group_id] <= weakest for group_id in groups & grants.keys())

    @cached_property
    def readable_categories(self):
        sees_all = self.is_admin and not self.is_suppressed
        return {pk: row for pk, row in self.categories.items() if sees_all or self._is_granted(pk, READ)}

    @cached_property
    def muted_categories(self):
        if not self.user:
            return self.settings.ids("default_categories_muted")
        return {row["category_id"] for row in self.forum.where("category_users", user_id=self.user_id)}

    def can_create_topic(self, category_id):
        is_readable = self.user and category_id in self.readable_categories
        return bool(is_readable and (self.is_admin or self._is_granted(category_id, FULL)))

    def can_see_topic(self, topic, even_deleted=False):
        if self.is_admin and (not self.is_suppressed or self.dialect.early_suppression):
            return True
        if topic["deleted_at"] and not (self.is_staff or even_deleted):
            return False
        if topic["archetype"] == MESSAGE:
            return bool(self.forum.find("topic_allowed_users", topic_id=topic["id"], user_id=self.user_id))
        if not self.can_see_drafts and self.forum.find("shared_drafts", topic_id=topic["id"]):
            return False
        return topic["category_id"] is None or topic["category_id"] in self.readable_categories

    def can_reply(self, topic):
        if topic["deleted_at"] or not self.can_see_topic(topic):
            return False
        if (topic["closed"] or topic["archived"]) and not self.is_staff:
            return False
        return self.is_admin or topic["category_id"] is None or self._is_granted(topic["category_id"], REPLY)

    def owns(self, row):
        return self.user is not None and row["user_id"] == self.user_id

    def can_edit(self, row, topic):
        """`row` is a post of the topic, or the topic itself."""
        is_allowed = self.is_staff or (self.owns(row) and not topic["archived"] and not row["deleted_at"])
        return is_allowed and self.can_see_topic(topic)

    def can_see_post(self, post, topic):
        if self.is_admin:
            return True
        if post["post_type"] == WHISPER and not (self.is_whisperer or self.owns(post)):
            return False
        is_withheld = post["deleted_at"] or (post["hidden"] and not self.owns(post))
        return self.can_see_topic(topic) and (self.is_staff or not is_withheld)

    @property
    def post_types_sql(self):
        own = f"user_id = {self.user_id}" if self.user else "false"
        return "true" if self.is_whisperer else f"(post_type <> {WHISPER} OR {own})"

    @cached_property
    def tag_categories(self):
        """The categories of each tag that is limited to some, by itself or through a tag group."""
        categories = defaultdict(set)
        for tag_id, category_id in self.forum.rows("""
            SELECT tag_id, category_id FROM category_tags UNION
            SELECT tag_id, category_id FROM category_tag_groups JOIN tag_group_memberships USING (tag_group_id)
        """):
            categories[tag_id].add(category_id)
        return dict(categories)

    def tags_without(self, weakest):
        """The tags whose tag groups give this user no such permission."""
        rows = self.forum.rows("""
            SELECT tag_id, group_id, permission_type
            FROM tag_group_memberships LEFT JOIN tag_group_permissions USING (tag_group_id)
        """)
        granted = {tag for tag, group, kind in rows if group in (EVERYONE, *self.group_ids) and kind <= weakest}
        return set() if self.is_admin else {row["tag_id"] for row in rows} - granted

    @cached_property
    def hidden_tags(self):
        if self.is_admin:
            return set()
        elsewhere = {tag for tag, ids in self.tag_categories.items() if not ids & self.readable_categories.keys()}
        return self.tags_without(READ) | elsewhere

    def can_see_group(self, group, column="visibility_level"):
        level, membership = group[column], self.memberships.get(group["id"])
        if self.is_admin or level == 0 or (membership and membership["owner"]):
            return True
        return bool(self.user) and level <= (3 if self.is_staff else 2 if membership else 1)
