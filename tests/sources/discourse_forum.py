"""A small Discourse database, whose tables a test may replace. Each topic has one post, with the topic's id."""

from postsfilter.sources.importing import import_forum

TIME = "2026-01-01 10:00:00.5"


def copy(table, columns, *rows, schema="public."):
    lines = ("\t".join("\\N" if cell is None else str(cell) for cell in row) for row in rows)
    return "\n".join([f"COPY {schema}{table} ({columns}) FROM stdin;", *lines, "\\.", ""])


OPEN, STAFF, TEAM, MEMBERS, DRAFT = 1, 2, 3, 4, 5
USERS = "id, username, admin, moderator, active, suspended_till"
GROUPS = [(0, "everyone", "t"), (1, "admins", "t"), (3, "staff", "t"), (5, "logged_in_users", "t"), (41, "team", "f")]
_TOPICS = [OPEN, STAFF, TEAM, MEMBERS, DRAFT]

_TABLES = {
    "users": (
        USERS,
        *((*user, "t", None) for user in [(1, "ada", "t", "f"), (2, "mod", "f", "t"), (3, "sam", "f", "f")]),
    ),
    "groups": ("id, name, automatic", *GROUPS),
    "group_users": ("group_id, user_id", (1, 1), (3, 1), (3, 2), (41, 3)),
    "categories": (
        "id, name, read_restricted",
        *((OPEN, "open", "f"), (STAFF, "staff", "t"), (TEAM, "team", "t"), (MEMBERS, "members", "t")),
    ),
    "category_groups": ("category_id, group_id, permission_type", (STAFF, 3, 1), (TEAM, 41, 1), (MEMBERS, 5, 1)),
    "shared_drafts": ("topic_id", (DRAFT,)),
    "topics": (
        "id, title, created_at, category_id, user_id",
        *((topic, "Title", TIME, OPEN if topic == DRAFT else topic, 3) for topic in _TOPICS),
    ),
    "posts": (
        "id, topic_id, post_number, raw, created_at, user_id",
        *((topic, topic, 1, "Text", TIME, 3) for topic in _TOPICS),
    ),
}


def import_discourse(folder, settings=None, **tables):
    """A table is given as its columns, then its rows."""
    tables = _TABLES | {"site_settings": ("name, value", *(settings or {}).items())} | tables
    (folder / "dump.sql").write_text("".join(copy(name, *rows) for name, rows in tables.items()))
    return import_forum(folder / "dump.sql")


def seen_by(guardian):
    return set(guardian.posts().values_list("id", flat=True))
