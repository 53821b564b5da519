"""Database triggers that keep the planner right even when a post is written without going through `posting`.

They widen the topic's bounds on its posts' times and likes, and mark its post count as unknown. `counters.refresh`
makes both exact again. An import calls that itself, so the posts that it inserts skip the trigger. The triggers are
not in a migration, because SQLite cannot rebuild a table that a trigger names.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

_NAME = "postsfilter_post_written"
_WATCHED_COLUMNS = "topic_id, created_at, updated_at, like_count, deleted, hidden, whisper"

_WIDEN_BOUNDS = """
    UPDATE postsfilter_topic SET
        open_post_count = NULL,
        first_activity_at = {least}(first_activity_at, NEW.created_at),
        last_activity_at = {greatest}(last_activity_at, NEW.created_at),
        last_edit_at = {greatest}(last_edit_at, NEW.updated_at),
        most_likes = {greatest}(most_likes, NEW.like_count)
    WHERE id = NEW.topic_id;
"""
_RESET = "UPDATE postsfilter_topic SET open_post_count = NULL WHERE id = OLD.topic_id AND open_post_count IS NOT NULL;"

# For each trigger: its event, its condition and its action.
_EVENTS = {
    "insert": ("INSERT", "NOT NEW.imported", _WIDEN_BOUNDS),
    "update": (f"UPDATE OF {_WATCHED_COLUMNS}", "TRUE", _RESET + _WIDEN_BOUNDS),
    "delete": ("DELETE", "TRUE", _RESET),
}


def create(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        for suffix, (event, condition, action) in _EVENTS.items():
            name = f"{_NAME}_{suffix}"
            trigger = f"{name} AFTER {event} ON postsfilter_post FOR EACH ROW WHEN ({condition})"
            if connection.vendor == "sqlite":
                body = action.format(least="MIN", greatest="MAX")
                cursor.execute(f"CREATE TRIGGER IF NOT EXISTS {trigger} BEGIN {body} END")
            else:
                body = f"BEGIN {action.format(least='LEAST', greatest='GREATEST')} RETURN NULL; END"
                cursor.execute(f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
                cursor.execute(f"CREATE OR REPLACE TRIGGER {trigger} EXECUTE FUNCTION {name}()")


def drop(connection: BaseDatabaseWrapper) -> None:
    statement = "DROP TRIGGER IF EXISTS {}" if connection.vendor == "sqlite" else "DROP FUNCTION IF EXISTS {} CASCADE"
    with connection.cursor() as cursor:
        for suffix in _EVENTS:
            cursor.execute(statement.format(f"{_NAME}_{suffix}"))
