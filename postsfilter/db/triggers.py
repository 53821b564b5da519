"""Database triggers that keep the planner right even when a post is written around `posting`.

They widen the topic's bounds and mark its count unknown; `counters.refresh` makes both exact again. An import
does that for the posts that it adds, so those skip the trigger. No migration holds them, because SQLite cannot
rebuild a table that a trigger names.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

_NAME = "postsfilter_post_written"
_WATCHED = "topic_id, created_at, updated_at, like_count, deleted, hidden, whisper"

_WIDEN = """
    UPDATE postsfilter_topic SET
        open_post_count = NULL,
        first_activity_at = {least}(first_activity_at, NEW.created_at),
        last_activity_at = {greatest}(last_activity_at, NEW.created_at),
        last_edit_at = {greatest}(last_edit_at, NEW.updated_at),
        most_likes = {greatest}(most_likes, NEW.like_count)
    WHERE id = NEW.topic_id;
"""
_FORGET = "UPDATE postsfilter_topic SET open_post_count = NULL WHERE id = OLD.topic_id AND open_post_count IS NOT NULL;"

# For each event: what it is, when it counts, and what it does.
_EVENTS = {
    "insert": ("INSERT", "NOT NEW.imported", _WIDEN),
    "update": (f"UPDATE OF {_WATCHED}", "TRUE", _FORGET + _WIDEN),
    "delete": ("DELETE", "TRUE", _FORGET),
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
