"""Discourse's tables, cut down to the columns that matter, and the server's own, whose names begin with _."""

SYSTEM = -1
REGULAR, MODERATOR_ACTION, SMALL_ACTION, WHISPER = 1, 2, 3, 4
FULL, REPLY, READ = 1, 2, 3
MESSAGE = "private_message"

EVERYONE, ADMINS, MODERATORS, STAFF, ANONYMOUS, LOGGED_IN, TRUST_LEVEL_0 = 0, 1, 2, 3, 4, 5, 10
PSEUDO_GROUPS = {ANONYMOUS: "anonymous_users", LOGGED_IN: "logged_in_users"}
AUTOMATIC_GROUPS = {
    EVERYONE: "everyone",
    ADMINS: "admins",
    MODERATORS: "moderators",
    STAFF: "staff",
    **{TRUST_LEVEL_0 + level: f"trust_level_{level}" for level in range(5)},
}

# Each column is NAME:TYPE or NAME:TYPE=DEFAULT. Every table also has id, created_at and updated_at.
_DEFINITIONS = {
    "backup_metadata": "name:text value:text",
    "site_settings": "name:text value:text",
    "users": """username:text username_lower:text name:text admin:flag=false moderator:flag=false staged:flag=false
        active:flag=true trust_level:int=1 suspended_at:time suspended_till:time""",
    "user_emails": "user_id:int email:text primary:flag=true",
    "ignored_users": "user_id:int ignored_user_id:int",
    "groups": """name:text automatic:flag=false visibility_level:int=0 members_visibility_level:int=0
        assignable_level:int=99""",
    "group_users": "group_id:int user_id:int owner:flag=false",
    "categories": """name:text slug:text='' parent_category_id:int position:int read_restricted:flag=false
        topic_id:int""",
    "category_groups": "category_id:int group_id:int permission_type:int=1",
    "category_users": "category_id:int user_id:int notification_level:int",
    "tags": "name:text target_tag_id:int",
    "tag_users": "tag_id:int user_id:int notification_level:int",
    "tag_groups": "name:text",
    "tag_group_memberships": "tag_id:int tag_group_id:int",
    "tag_group_permissions": "tag_group_id:int group_id:int permission_type:int=1",
    "category_tags": "category_id:int tag_id:int",
    "category_tag_groups": "category_id:int tag_group_id:int",
    "topics": """views:int=0
        title:text slug:text user_id:int category_id:int archetype:text='regular' visible:flag=true
        closed:flag=false archived:flag=false deleted_at:time bumped_at:time last_posted_at:time last_post_user_id:int
        posts_count:int=0 highest_post_number:int=0 highest_staff_post_number:int=0 like_count:int=0 pinned_at:time
        pinned_globally:flag=false external_id:text""",
    "topic_tags": "topic_id:int tag_id:int",
    "topic_users": "topic_id:int user_id:int notification_level:int",
    "topic_allowed_users": "topic_id:int user_id:int",
    "topic_custom_fields": "topic_id:int name:text value:text",
    "shared_drafts": "topic_id:int category_id:int",
    "posts": """topic_id:int post_number:int user_id:int raw:text cooked:text post_type:int=1 action_code:text
        hidden:flag=false user_deleted:flag=false reply_to_post_number:int like_count:int=0 score:float version:int
        last_version_at:time deleted_at:time""",
    "post_actions": "post_id:int user_id:int post_action_type_id:int=2",
    "reviewables": "payload:text",
    "assignments": """topic_id:int target_id:int target_type:text='Topic' assigned_to_id:int
        assigned_to_type:text='User' assigned_by_user_id:int=-1 active:flag=true""",
    "discourse_solved_solved_topics": "topic_id:int answer_post_id:int",
    "discourse_solved_topic_answers": "solved_topic_id:int answer_post_id:int",
    "data_explorer_queries": "name:text description:text sql:text user_id:int hidden:flag=false last_run_at:time",
}
_PLUGIN_OF_TABLE = {
    "assignments": "assign",
    "discourse_solved_solved_topics": "solved",
    "discourse_solved_topic_answers": "solved",
    "data_explorer_queries": "data_explorer",
}
_INDEXES = (
    "users (username_lower)",
    "users (created_at)",
    "user_emails (user_id)",
    "group_users (user_id)",
    "group_users (group_id)",
    "topics (bumped_at)",
    "topics (created_at)",
    "topics (pinned_at)",
    "topics (category_id, visible, deleted_at, posts_count)",
    "topics (external_id)",
    "topic_tags (topic_id)",
    "topic_tags (tag_id)",
    "shared_drafts (topic_id)",
    "posts (topic_id, post_number)",
    "assignments (topic_id)",
    "discourse_solved_solved_topics (topic_id)",
    "discourse_solved_topic_answers (solved_topic_id)",
)
_OWN_TABLES = (
    "_config (name PRIMARY KEY, value)",
    "_keys (key PRIMARY KEY, user_id, scopes)",
    "_webhooks (id INTEGER PRIMARY KEY AUTOINCREMENT, type, event, body)",
    "_uploads (sha1 PRIMARY KEY, content)",
    "_remembered (signature PRIMARY KEY, expires_at, status, body)",
    "_faults (id INTEGER PRIMARY KEY, pattern, kind, skip, times, seconds)",
    "_requests (id INTEGER PRIMARY KEY, method, path, query, body, username, status, time)",
)

# SQLite's converters are shared by the whole process, so these two type names must differ from Django's.
SQLITE_TYPES = {"int": "INTEGER", "text": "TEXT", "float": "REAL", "flag": "INT_FLAG", "time": "TEXT_TIME"}
POSTGRES_TYPES = {"int": "bigint", "text": "text", "float": "float8", "flag": "boolean", "time": "timestamp"}


def _parse(definition):
    for column in f"id:int {definition} created_at:time updated_at:time".split():
        name, _, rest = column.partition(":")
        kind, _, default = rest.partition("=")
        yield name, (kind, default or "NULL")


# Table -> column -> (type, default).
TABLES = {table: dict(_parse(definition)) for table, definition in _DEFINITIONS.items()}


def installed_tables(dialect):
    absent = {table for table, plugin in _PLUGIN_OF_TABLE.items() if plugin not in dialect.plugins}
    if not dialect.solved_answers_table:
        absent.add("discourse_solved_topic_answers")
    return [table for table in TABLES if table not in absent]


def creation_statements():
    for table, columns in TABLES.items():
        others = (f'"{name}" {SQLITE_TYPES[kind]} DEFAULT {default}' for name, (kind, default) in columns.items())
        yield f"CREATE TABLE {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, {', '.join(list(others)[1:])})"
    for number, index in enumerate(_INDEXES):
        yield f"CREATE INDEX index_{number} ON {index}"
    for table in _OWN_TABLES:
        yield f"CREATE TABLE {table}"
    # Discourse keeps the lower ids for its automatic groups.
    yield "INSERT INTO sqlite_sequence VALUES ('groups', 40)"
