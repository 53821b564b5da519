import gzip
import io
import subprocess
import tarfile

import pytest

from postsfilter.models import Category, Forum, Group, Member, Post, Tag
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import import_forum
from tests.helpers import CASES, CONFORMANCE, actor, ids
from tests.postgres_cluster import find_binaries
from tests.sources.discourse_forum import TIME, copy
from tests.sources.samples import database_contents

pytestmark = pytest.mark.django_db

BACKUP = (CONFORMANCE / "discourse-backup.sql.gz").read_bytes()
SQL = gzip.decompress(BACKUP)


ONE_POST = copy("topics", "id, title, created_at", (1, "Title", TIME)) + copy(
    "posts", "raw, id, topic_id, post_number, created_at", ("text", 1, 1, 1, TIME)
)


@pytest.fixture
def load_sql(tmp_path):
    def load(*blocks):
        (tmp_path / "dump.sql").write_text("".join(blocks))
        return import_forum(tmp_path / "dump.sql")

    return load


def test_a_tar_with_uploads_a_plain_dump_and_the_archive_are_one_forum(tmp_path):
    with tarfile.open(tmp_path / "backup.tar.gz", "w:gz") as tar:
        for name, content in [("uploads/default/dump.sql.gz", b"an upload"), ("./dump.sql.gz", BACKUP)]:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    (tmp_path / "dump.sql").write_bytes(SQL.replace(b"\n", b"\r\n"))
    assert import_forum(tmp_path / "backup.tar.gz").notes["private messages, left out"]
    assert not import_forum(tmp_path / "dump.sql").changes
    assert import_forum(CONFORMANCE / "forum.jsonl").replaced is None


def test_private_messages_and_addresses_are_never_copied():
    assert b"@example" in SQL
    import_forum(CONFORMANCE / "discourse-backup.sql.gz")
    contents = database_contents()
    assert "@example" not in str(contents)
    assert {topic["kind"] for topic in contents["Topic"]} == {"regular", "draft"}
    assert actor("system").member.pk == -1


@pytest.mark.parametrize(
    "cut_at", [b"COPY public.posts", b"COPY public.users", b"-- PostgreSQL database dump complete"]
)
@pytest.mark.parametrize("extra", [0, 150])
def test_a_cut_off_dump(tmp_path, cut_at, extra):
    (tmp_path / "dump.sql").write_bytes(SQL[: SQL.index(cut_at) + extra * cut_at.startswith(b"COPY")])
    with pytest.raises(SourceError, match=r"dump\.sql, line \d+: .*cut off"):
        import_forum(tmp_path / "dump.sql")
    assert not Post.objects.exists()


def test_old_and_new_columns_escapes_and_other_schemas(load_sql):
    columns = '"raw", id, topic_id, post_number, created_at, updated_at, last_version_at, post_type, action_code, new'
    load_sql(
        "SET search_path = backup, pg_catalog;\nDROP TABLE postsfilter_post;\n",
        copy("topics", "id, title, created_at", (9, "Old copy", TIME), schema=""),
        copy("topics", "id, title, created_at", (8, "Old copy", TIME), schema="backup."),
        "SET search_path = public, pg_catalog;\n",
        copy("topics", "id, title, created_at, archetype", (1, "Title", TIME, "banner"), schema=""),
        copy(
            "posts",
            columns,
            (
                r"a\tb\nc\\n\303\251",
                1,
                1,
                1,
                TIME,
                "2026-03-01 00:00:00",
                "2026-02-01 00:00:00",
                1,
                None,
                "en",
            ),
            ("assigned", 2, 1, 2, TIME, TIME, TIME, 4, "assigned", "en"),
            ("closed", 3, 1, 3, TIME, TIME, TIME, 3, "closed", "en"),
        ),
    )
    post = Post.objects.get()
    assert (post.raw, post.updated_at.month) == ("a\tb\nc\\né", 2)
    assert len(database_contents()["Topic"]) == 1


def test_a_damaged_copy_line_does_not_drop_its_table(load_sql):
    with pytest.raises(SourceError, match="COPY line is damaged"):
        load_sql(ONE_POST, copy("site_settings", "name, value", ("login_required", "t")).replace("stdin;", "stdn"))


def test_the_newest_topic_becomes_a_private_message(load_sql):
    def dump(archetype, updated_at):
        return (
            copy("topics", "id, title, created_at, updated_at, archetype", (1, "Title", TIME, updated_at, archetype)),
            ONE_POST[ONE_POST.index("COPY public.posts") :],
            copy("tags", "id, name", (1, "layoffs")),
            copy("topic_tags", "topic_id, tag_id", (1, 1)),
        )

    old = dump("regular", TIME)
    load_sql(*old, copy("backup_metadata", "name, value", ("base_url", "https://one.example")))
    load_sql(
        *dump("private_message", "2026-02-01 00:00:00"),
        copy("backup_metadata", "name, value", ("base_url", "https://one.example")),
    )
    assert (ids("", "system"), list(actor("system").tags())) == ([], [])
    with pytest.raises(SourceError, match="older"):
        load_sql(*old)


def test_permissions(load_sql):
    load_sql(
        ONE_POST,
        copy(
            "site_settings",
            "name, value",
            ("login_required", "t"),
            ("whispers_allowed_groups", "3|41"),
            ("s3_secret", "x"),
        ),
        copy(
            "groups",
            "id, name, visibility_level, members_visibility_level",
            (0, "everyone", 3, 0),
            (41, "a", 0, 2),
            (42, "b", 4, 0),
            (43, "c", 9, 0),
        ),
        copy(
            "categories",
            "id, name, read_restricted",
            (1, "open", "f"),
            (2, "news", "f"),
            (3, "team", "t"),
            (4, "admins", "t"),
        ),
        copy(
            "category_groups",
            "category_id, group_id, permission_type",
            (2, 0, 3),
            (2, 41, 1),
            (3, 41, 2),
            (3, 42, 3),
            (3, 43, 7),
        ),
        copy("tags", "id, name", (1, "free"), (2, "both"), (3, "team"), (4, "nobody")),
        copy("tag_group_memberships", "tag_id, tag_group_id", (2, 1), (2, 2), (3, 2), (4, 3)),
        copy("tag_group_permissions", "tag_group_id, group_id, permission_type", (1, 0, 3), (2, 41, 1)),
    )
    assert Forum.load().login_required
    assert sorted(Group.objects.values_list("name", "visibility", "whispers")) == [
        ("a", "members", True),
        ("b", "admins", False),
        ("c", "admins", False),
    ]
    assert list(Category.objects.order_by("id").values_list("readers", "writers")) == [
        (None, None),
        (None, [41]),
        ([41, 42], [41]),
        ([], []),
    ]
    assert dict(Tag.objects.values_list("name", "readers")) == {
        "free": None,
        "both": None,
        "team": [41],
        "nobody": [],
    }


def test_synonyms_staged_users_and_newer_plugin_tables(load_sql):
    load_sql(
        ONE_POST,
        copy("tags", "id, name, target_tag_id", (1, "js", 2), (2, "javascript", None)),
        copy("topic_tags", "topic_id, tag_id", (1, 1)),
        copy("users", "id, username, staged", (1, "sam", "f"), (2, "from_an_address", "t")),
        copy("discourse_solved_topic_answers", "solved_topic_id, answer_post_id", (77, 1)),
        copy(
            "assignments",
            "topic_id, target_type, active, assigned_to_id",
            (1, "Post", "t", 1),
            (1, "Topic", "f", 1),
        ),
    )
    assert ids("tag:JS tag:javascript solved:yes assigned_to:nobody", "system") == [1]
    assert [member.username for member in Member.objects.all()] == ["sam"]


def test_a_live_database(spare_database_url):
    if spare_database_url is None:
        pytest.skip("This needs the PostgreSQL run.")
    psql = [find_binaries() / "psql", "-q", "-v", "ON_ERROR_STOP=1", spare_database_url]
    # Older versions of psql do not know pg_dump's \restrict.
    statements = b"\n".join(
        line for line in SQL.split(b"\n") if not line.startswith((b"\\restrict", b"\\unrestrict", b"CREATE SCHEMA"))
    )
    subprocess.run(psql, input=statements, check=True, capture_output=True)
    import_forum(spare_database_url)
    assert {name: ids("", name) for name in CASES[0]["ids"]} == CASES[0]["ids"]
    with pytest.raises(SourceError, match="older"):
        import_forum(CONFORMANCE / "discourse-backup.sql.gz")
    assert not import_forum(CONFORMANCE / "discourse-backup.sql.gz", allow_older=True).changes


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hunter2%zz"])
def test_a_password_stays_out_of_errors(tmp_path, password):
    with pytest.raises(SourceError) as refusal:
        import_forum(f"postgresql://user:{password}@/discourse?host={tmp_path}")
    assert "ter2" not in str(refusal.value)
