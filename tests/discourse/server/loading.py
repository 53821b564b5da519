"""Fills the state from a dump or an archive, and derives the columns that those lack."""

from itertools import groupby

from tests.discourse.server import archives, dumps, schema
from tests.discourse.server.schema import EVERYONE, MODERATOR_ACTION, REGULAR, SYSTEM
from tests.discourse.server.text import slugify

_DERIVATIONS = (
    f"INSERT OR IGNORE INTO users (id, username, name, admin, moderator) VALUES ({SYSTEM}, 'system', 'system', 1, 1)",
    f"INSERT OR IGNORE INTO groups (id, name, automatic, visibility_level) VALUES ({EVERYONE}, 'everyone', 1, 3)",
    "UPDATE users SET username_lower = unicode_lower(username)",
    """INSERT INTO user_emails (user_id, email) SELECT id, 'member' || id || '@example.invalid' FROM users
        WHERE id NOT IN (SELECT user_id FROM user_emails)""",
    "UPDATE topics SET slug = slugify(title) WHERE slug IS NULL",
    "UPDATE assignments SET target_id = topic_id WHERE target_id IS NULL",
    """INSERT INTO discourse_solved_topic_answers (solved_topic_id, answer_post_id)
        SELECT id, answer_post_id FROM discourse_solved_solved_topics
        WHERE NOT EXISTS (SELECT 1 FROM discourse_solved_topic_answers)""",
    *(
        f"""UPDATE {table} SET created_at = coalesce(created_at, datetime('2005-01-01', id || ' seconds')),
            updated_at = coalesce(updated_at, created_at, datetime('2005-01-01', id || ' seconds'))
            WHERE created_at IS NULL OR updated_at IS NULL"""
        for table in schema.TABLES
    ),
    """UPDATE posts SET last_version_at = coalesce(last_version_at, updated_at),
        version = coalesce(version, 1 + (coalesce(last_version_at, updated_at) > created_at))""",
    f"""UPDATE topics SET bumped_at = coalesce(
            (SELECT max(created_at) FROM posts
                WHERE topic_id = topics.id AND post_type IN ({REGULAR}, {MODERATOR_ACTION})),
            created_at
        ) WHERE bumped_at IS NULL""",
)


def load(store, path):
    reader = archives if ".jsonl" in str(path) else dumps
    for (table, columns), rows in groupby(reader.read_rows(path), key=lambda row: (row[0], tuple(row[1]))):
        names, marks = ", ".join(f'"{column}"' for column in columns), ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
        store.connection.executemany(statement, (tuple(values.values()) for _, values in rows))


def derive(store):
    store.connection.create_function("unicode_lower", 1, str.lower)
    store.connection.create_function("slugify", 1, lambda title: slugify(title) or "topic")
    for statement in _DERIVATIONS:
        store.execute(statement)
    if latest := store.value("SELECT max(max(created_at, updated_at)) FROM posts"):
        store.configure(last_tick=latest)
