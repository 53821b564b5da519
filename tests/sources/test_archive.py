"""Reading and writing the archive's file."""

import gzip
import json
import random
import stat

import pytest
from django.db import transaction

from postsfilter import posting
from postsfilter.models import Post
from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.export import export_forum
from postsfilter.sources.importing import import_forum
from postsfilter_assign.models import Assignment
from postsfilter_solved.models import Solution
from tests.helpers import actor, ids, read_jsonl
from tests.sources.samples import database_contents, post

pytestmark = pytest.mark.django_db


def as_text(archive):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in archive.values())


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: ("\n \n" + text).replace("\n", "\r\n\r\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: gzip.compress(text.encode("utf-16")),
        lambda text: "\n".join(random.Random(1).sample(text.splitlines(), 15)).encode(),
        lambda text: text.replace("T10:00:00Z", " 10:00").encode(),
        lambda text: text.replace("T10:00:00Z", "T12:00:00.000+0200").encode(),
        lambda text: text.replace('"raw"', '"new_field": [1], "hidden": null, "raw"').encode(),
    ],
)
def test_however_it_was_saved_it_reads_the_same(load, archive, tmp_path, save):
    with transaction.atomic():
        load()
        expected = {name: rows for name, rows in database_contents().items() if name in ("Post", "Topic", "Tag")}
        transaction.set_rollback(True)
    (tmp_path / "FORUM.TXT").write_bytes(save(as_text(archive)))
    import_forum(tmp_path / "FORUM.TXT")
    assert expected.items() <= database_contents().items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"type": "post", "id": 5', "not JSON"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "nests too deep"),
        ('{"type": "member", "id": 9}', "lacks `username`"),
        ('{"type": "member", "id": "nine", "username": "x"}', "`id`"),
        ('{"type": "member", "id": 99999999999999999999, "username": "x"}', "`id`"),
        ('{"type": "solution", "post": 9223372036854775808}', "`post`"),
        (json.dumps(post(2**40, 1, 3, 1, "x")), "too large"),
        ('{"type": "assignment", "topic": 1}', "either a member or a group"),
        ('{"type": "forum", "format": 1}', "a second"),
        (json.dumps(post(10, 1, 9, 1, "x")), "post 10 is there already, on line 11"),
        (json.dumps(post(12, 1, 2, 1, "x")), "number 2 already, on line 12"),
        (json.dumps(post(12, 1, 3, 40, "x")), "created_at “2026-01-40"),
        (json.dumps(post(12, 1, 3, 1, "x", hidden="yes")), "`hidden`"),
        (json.dumps(post(12, 1, 3, 1, "x", score=float("nan"))), "`score`"),
        ("caf\udce9\n", "not UTF-8"),
    ],
    ids=lambda text: ascii(text[:25]),
)
def test_damage_names_file_line_and_cause_and_changes_nothing(load, archive, tmp_path, line, cause):
    load()
    before = database_contents()
    archive["post10"]["raw"] = "changed"
    (tmp_path / "bad.jsonl").write_bytes((as_text(archive) + line).encode(errors="surrogateescape"))
    with pytest.raises(SourceError, match=r"bad\.jsonl, line 16: ") as refusal:
        import_forum(tmp_path / "bad.jsonl")
    assert cause in str(refusal.value)
    assert database_contents() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a forum archive"),
        (b"<posts/>", "give the folder"),
        (b'{"type": "tag", "id": 1, "name": "x"}', "needs a line"),
        (b'{"type": "forum", "format": 2}', "format 2"),
        (gzip.compress(b'{"type": "forum", "format": 1}\n')[:-5], "cut off"),
        (gzip.compress(b"\n" * 20_000_000), "800 times its size"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_archive(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(SourceError, match=cause):
        import_forum(tmp_path / "file")


def test_an_oversized_line(load, archive, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_CHARACTERS", 300_000)
    archive["post11"]["raw"] = "x" * 600_000
    with pytest.raises(SourceError, match=r"line 12: .* the limit"):
        load()


def test_oddities_are_counted_and_do_not_stop_it(load, archive):
    archive["post10"] |= {"author": 99, "raw": "a\0b\ud800", "cooked": "<p onclick=x>a<script>b</script></p>"}
    archive["topic1"]["tags"] = [1, 99]
    summary = load([*archive.values(), {"type": "poll"}, post(30, 99, 1, 1, "x"), {"type": "solution", "post": 99}])
    assert list(summary.notes.values()) == [1] * 6
    assert Post.objects.values_list("author", "raw", "cooked").get(pk=10) == (
        None,
        "a\ufffdb\ufffd",
        "<p>a</p>",
    )


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        ("open", {"readers": "vips"}),
        ("open", {"readers": [True]}),
        ("open", {"readers": [99]}),
        ("open", {"parent": 99}),
        ("open", {"parent": 1}),
        ("topic1", {"category": 99}),
        ("topic1", {"kind": "secret"}),
    ],
)
def test_what_cannot_be_understood_is_private(load, archive, record, fields):
    archive[record] |= fields
    load()
    assert ids("", "sam") == [20]


def test_an_export_restores_everything_and_imports_back_unchanged(load, tmp_path):
    load()
    mod = actor("mod")
    posting.reply(mod, 1, "local reply")
    posting.create_topic(actor("system"), "Local", "local topic", tags=["made-here"])
    Solution.objects.create(post_id=20)
    Assignment.objects.create(topic_id=2, group_id=1)
    posting.edit_post(mod, 11, "edited here")
    posting.set_hidden(mod, 11, True)
    posting.set_likes(actor("system"), 11, 77)
    posting.tag_topic(mod, 1, replace=["idea"])
    assert export_forum(tmp_path / "first.jsonl")["post"] == 5
    assert stat.S_IMODE((tmp_path / "first.jsonl").stat().st_mode) == 0o600
    assert not import_forum(tmp_path / "first.jsonl").changes

    load([{"type": "forum", "format": 1, "name": "Other"}], replace=True)
    assert ids("", "system") == []
    import_forum(tmp_path / "first.jsonl", replace=True)
    assert not load().changes
    export_forum(tmp_path / "second.jsonl")
    assert read_jsonl(tmp_path / "second.jsonl")[1:] == read_jsonl(tmp_path / "first.jsonl")[1:]
    assert posting.reply(actor("mod"), 1, "takes a fresh id").number == 4


def test_an_export_cut_off_between_lines_is_refused(load, tmp_path):
    load()
    export_forum(tmp_path / "whole.jsonl")
    with pytest.raises(SourceError, match="cut off"):
        load(read_jsonl(tmp_path / "whole.jsonl")[:-4])
