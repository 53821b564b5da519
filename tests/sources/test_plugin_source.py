"""`registry.add_source`, tried with the CSV plugin that docs/plugins.md shows."""

import gzip
import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from django.core.exceptions import ImproperlyConfigured

from postsfilter.models import Forum, Post, Topic
from postsfilter.plugins import SourceError
from postsfilter.sources import import_forum
from postsfilter.testing import temporary_registration
from postsfilter_solved.models import Solution
from tests.docs.pages import blocks
from tests.helpers import ROOT, ids
from tests.sources.samples import database_contents

pytestmark = pytest.mark.django_db

CSV = """\
id,topic,number,created_at,title,raw
1,7,1,2026-05-03 14:00,Hello,"Café

in two paragraphs"
2,7,2,2026/05/03 16:00 UTC,,A reply
"""
TOPIC = {"type": "topic", "id": 1, "title": "Hello", "created_at": datetime.fromisoformat("2026-05-03T14:00")}
POST = {"type": "post", "id": 1, "topic": 1, "number": 1, "created_at": 1777816800, "raw": "Hi"}


@pytest.fixture
def registry():
    """The registry, with the documented plugin in it."""
    (example,) = (block for block in blocks("plugins.md", "python") if "add_source(" in block)
    plugin = {}
    exec(example, plugin)
    with temporary_registration() as registry:
        plugin["register"](registry)
        yield registry


@pytest.fixture
def import_bytes(registry, tmp_path):
    def write_and_import(content):
        (tmp_path / "posts.csv").write_bytes(content)
        return import_forum(tmp_path / "posts.csv")

    return write_and_import


def add_url_source(registry, *records):
    def read(source, importer):
        for record in records:
            importer.add_record(record)

    registry.add_source("wiki", can_read=lambda source: source.location.startswith("wiki://"), read=read)


@pytest.mark.parametrize("content", [CSV.encode(), gzip.compress(CSV.replace("\n", "\r\n").encode("utf-16"))], ids=len)
def test_a_plugins_file_is_imported(import_bytes, content):
    summary = import_bytes(content)
    assert (summary.posts, summary.topics) == (2, 1)
    assert Post.objects.get(pk=1).raw == "Café\n\nin two paragraphs"
    assert ids("topic:7 keywords:reply") == [2]
    assert not import_bytes(content).changes


def test_a_pipe_is_recognised_without_losing_its_start(registry):
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as file:
            file.write(CSV.encode())
        assert import_forum(f"/dev/fd/{reader}").posts == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'3,7,3,2026-05-04,,"cut off', "unexpected end of data"),
        (b"3,7,3", "does not have six cells"),
        (b"three,7,3,2026-05-04,,x", "`id`"),
        (b"3,7,3,04/05/2026,,x", "is ambiguous"),
        (b"2,7,3,2026-05-04,,x", "post 2 is there already, on line 5"),
        (b"3,7,3,2026-05-04,,caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_damaged_file_names_its_line_and_changes_nothing(import_bytes, row, cause):
    import_bytes(CSV.encode())
    before = database_contents()
    with pytest.raises(SourceError, match=rf"posts\.csv, line 6: .*{cause}"):
        import_bytes(CSV.replace("A reply", "Edited").encode() + row)
    assert database_contents() == before


def test_an_unknown_file_is_told_of_the_plugin(import_bytes):
    with pytest.raises(SourceError, match="a Discourse backup or a CSV file of posts"):
        import_bytes(b"hello")


@pytest.mark.parametrize("name", ["csv", "archive"])
def test_a_name_cannot_be_registered_twice(registry, name):
    with pytest.raises(ImproperlyConfigured, match=f"'{name}' is already registered"):
        registry.add_source(name, can_read=bool, read=print)


def test_a_file_that_two_plugins_claim_is_refused(registry, import_bytes):
    registry.add_source("sheet", can_read=lambda source: source.location.endswith(".csv"), read=print)
    with pytest.raises(SourceError, match="as csv or sheet"):
        import_bytes(CSV.encode())
    assert not Topic.objects.exists()


def read_json_files(source, importer):
    for path in source.path.iterdir():
        importer.add_record(json.loads(path.read_text()))


def test_a_plugin_may_take_a_folder_from_the_built_in_source(registry, tmp_path):
    registry.add_source(
        "json_files",
        can_read=lambda source: source.path and (source.path / "topic.json").is_file(),
        read=f"{__name__}.read_json_files",
    )
    with pytest.raises(SourceError, match=r"has a Posts\.xml"):
        import_forum(tmp_path)
    for record in (TOPIC, POST):
        (tmp_path / f"{record['type']}.json").write_text(json.dumps(record, default=str))
    assert import_forum(tmp_path).posts == 1


def test_records_are_checked_as_an_archives_are(registry):
    add_url_source(
        registry,
        POST | {"raw": "a\0b"},
        TOPIC | {"category": 1},
        {"type": "category", "id": 1, "name": "Staff", "readers": "staff"},
        {"type": "solution", "post": 1},
        {"type": "forum", "format": 1, "name": "Wiki"},
    )
    summary = import_forum("wiki://sam:secret@example.org")
    assert "from the wiki source." in str(summary)
    assert (ids("", "anonymous"), ids("", "system")) == ([], [1])
    assert (Post.objects.get().raw, Solution.objects.get().post_id, Forum.load().name) == ("a\ufffdb", 1, "Wiki")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"id": 2}, 'each record must have a "type".'),
        (TOPIC, "topic 1 is there already."),
        (POST | {"id": 2**40}, "the id 1099511627776 is too large"),
        ({"type": "forum", "format": 1, "has_end": True}, "the archive is cut off"),
    ],
)
def test_a_bad_record_is_refused_without_repeating_the_url(registry, record, cause):
    add_url_source(registry, TOPIC, record)
    with pytest.raises(SourceError, match=f"^the wiki source: {cause}"):
        import_forum("wiki://sam:secret@example.org")


@pytest.mark.no_database
def test_starting_django_imports_no_reader(tmp_path):
    script = "import django, sys; django.setup(); print(*sys.modules)"
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "postsfilter.site.settings",
        "POSTSFILTER_HOME": str(tmp_path),
    }
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True).split()
    readers = {f"postsfilter.sources.{name}" for name in ("archive", "discourse", "stackexchange")}
    assert "postsfilter.sources.built_ins" in modules
    assert not {*readers, "py7zr", "tqdm"} & set(modules)
