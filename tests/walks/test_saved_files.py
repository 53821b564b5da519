"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import json
import random
import re
import tarfile
import tracemalloc
import zipfile
from contextlib import closing

import py7zr
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import transaction

from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import import_forum, read_source
from postsfilter.sources.staging import Staging
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Workflow
from tests.helpers import CONFORMANCE, ROOT, browser_client, ids
from tests.sources.saved import ARCHIVE, DUMP, RECORDS, SQL, TIME, seven_zipped, tarred, zipped

# Up to staging, an import does not touch the database.
once = pytest.mark.no_database

KINDS = ["jsonl", "sql", "sql.gz", "tar.gz", "folder", "zip", "7z"]
PLAIN_KINDS = ["jsonl", "sql", "folder"]


@pytest.fixture
def save(tmp_path_factory):
    """Writes the source of a kind, with `change` made to each text in it."""

    def write(kind, change=str):
        def changed(text):
            content = change(text)
            return content.encode() if isinstance(content, str) else content

        path = tmp_path_factory.mktemp("saved") / "site"
        dump = {name: changed(text) for name, text in DUMP.items()} if kind in ("folder", "zip", "7z") else {}
        if kind == "folder":
            path.mkdir()
            for name, content in dump.items():
                (path / name).write_bytes(content)
            return path
        pack = {
            "jsonl": lambda: changed(ARCHIVE),
            "sql": lambda: changed(SQL),
            "sql.gz": lambda: gzip.compress(changed(SQL)),
            "tar.gz": lambda: gzip.compress(tarred({"DUMP.SQL.GZ": gzip.compress(changed(SQL))})),
            "zip": lambda: zipped(dump),
            "7z": lambda: seven_zipped(dump),
        }
        path.write_bytes(pack[kind]())
        return path

    return write


def staged(path):
    with closing(Staging()) as staging:
        read_source(str(path), staging)
        records = {name: list(staging.records(shape)) for name, shape in staging.record_classes.items()}
        assert records["post"][0].raw == "Café"
        return records | {"forum": staging.forum, "notes": staging.summary.notes}


def refusal(path):
    with pytest.raises(SourceError) as error:
        staged(path)
    return str(error.value)


def recased(change):
    """Changes the names of fields, columns, tables and elements."""
    names = r'"\w+"(?=:)|(?<="type": )"\w+"|^COPY .*|(?<= )[A-Z]\w+(?==")|(?<=<)row(?= )'
    return lambda text: re.sub(names, lambda name: change(name[0]), text, flags=re.MULTILINE)


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cr": lambda text: text.replace("\n", "\r"),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n"),
    "blank lines": lambda text: ("\n" + text).replace("\n", "\n\n"),
}
EDITS = {
    "upper": recased(str.upper),
    "lower": recased(str.lower),
    "title": recased(str.title),
    "choices": lambda text: re.sub(r'regular|(?<=: ")members|login_required\t', lambda word: word[0].upper(), text),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
}


@once
@pytest.mark.parametrize("kind", KINDS)
def test_encodings_and_line_endings(save, kind):
    clean = staged(save(kind))
    for name, change in SAVINGS.items():
        assert staged(save(kind, change)) == clean, name


@once
@pytest.mark.parametrize("kind", PLAIN_KINDS)
@pytest.mark.parametrize("edit", EDITS)
def test_letter_case_and_spaces(save, kind, edit):
    assert staged(save(kind, EDITS[edit])) == staged(save(kind))


@pytest.mark.parametrize("kind", PLAIN_KINDS)
def test_what_is_private_stays_so_in_capitals(db, save, kind):
    call_command("import_forum", save(kind, EDITS["upper"]), stdout=io.StringIO())
    assert ids("post_type:all keywords:café") == [1]
    assert not import_forum(save(kind)).changes


@once
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", ["\n", "\r"])
def test_windows_1252_is_refused_at_its_line(save, kind, ending):
    message = refusal(save(kind, lambda text: text.replace("\n", ending).encode("cp1252")))
    text = next((text for name, text in DUMP.items() if name in message), ARCHIVE if kind == "jsonl" else SQL)
    line = text[: text.index("é")].count("\n") + 1
    assert f"line {line}: this is not UTF-8 text. Save the file as UTF-8." in message


@once
@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252"])
def test_xml_may_declare_its_encoding(save, encoding):
    assert staged(save("zip", lambda text: text.replace("utf-8", encoding).encode(encoding))) == staged(save("zip"))


@once
@pytest.mark.parametrize("kind", PLAIN_KINDS)
def test_spellings_of_a_time(save, kind):
    clean = staged(save(kind))
    for spelling in [
        *("2026-05-03 16:00:00 +0200", "2026-05-03 14:00:00+00", "2026-05-03t14:00z", "20260503T140000Z"),
        *("2026/05/03 14:00 UTC", "Sun, 03 May 2026 14:00:00 GMT", "3 May 2026 09:00 -0500"),
        *("1777816800", "1777816800.0", "1777816800000"),
    ]:
        assert staged(save(kind, lambda text, new=spelling: text.replace(TIME, new))) == clean, spelling


@once
@pytest.mark.parametrize("kind", PLAIN_KINDS)
def test_a_time_in_doubt_is_refused(save, kind):
    for spelling, cause in {
        "03/05/2026": "is ambiguous in day and month",
        "3.5.26 14:00": "is ambiguous in day and month",
        "2026-05-03 14.30": "is not an ISO 8601 time",
        "2026-05-03+02:00": "is not an ISO 8601 time",
        "2026-05-03 02:00:00 PM": "is not an ISO 8601 time",
        "Sun, 03 May 2026 16:00:00 CEST": "is not an ISO 8601 time",
        "2026050314": "is not an ISO 8601 time",
        "46145.58": "is not an ISO 8601 time",
    }.items():
        message = refusal(save(kind, lambda text, new=spelling: text.replace(TIME, new)))
        assert re.search(rf"line \d+: \w+ “{re.escape(spelling)}” {cause}", message)


@once
def test_milliseconds_that_look_like_a_date(save):
    (post, *_) = staged(save("jsonl", lambda text: text.replace(TIME, "1701011230123")))["post"]
    assert post.created_at.isoformat() == "2023-11-26T15:07:10.123000+00:00"


@once
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("true|false", lambda flag: f'"{flag[0]}"'),
        ("true|false", lambda flag: f'"{flag[0].upper()}"'),
        ("true|false", lambda flag: str(int(flag[0] == "true"))),
        (r"(?<=[ \[])\d+(?=[,\]}])", r'"\g<0>"'),
        (r"(?<=[ \[])\d+(?=[,\]}])", r"\g<0>.0"),
        (f'"{TIME}"', "1777816800"),
        (r"_(\w)", lambda letter: letter[1].upper()),
    ],
    ids=["quoted flags", "capital flags", "0 and 1", "quoted ids", "floats", "unix time", "camel case"],
)
def test_an_archive_from_another_program(save, pattern, replacement):
    assert staged(save("jsonl", lambda text: re.sub(pattern, replacement, text))) == staged(save("jsonl"))


@once
def test_an_unknown_field_is_named_in_the_summary(save):
    notes = staged(save("jsonl", lambda text: text.replace("hidden", "hiden")))["notes"]
    assert notes == {"post records with the unknown field “hiden”, which was ignored": 1}


@once
@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("jsonl", '"hidden"', '"Hidden": false, "hidden"', "line 9: “Hidden” and “hidden” are one field"),
        ("jsonl", ARCHIVE, json.dumps(RECORDS), "not an array"),
        ("folder", "DeletionDate=", 'deletiondate="" DeletionDate=', "are one field"),
        ("folder", "<row PostId", "<vote PostId", "this is a “vote” element"),
        ("sql", "categories (id, name, parent_category_id, read_restricted)", "categories", "names no columns"),
        ("sql", "COPY public.users", "insert into shared_drafts values (1);\nCOPY public.users", "has INSERTs"),
    ],
    ids=range(6),
)
def test_nothing_is_passed_over(save, kind, old, new, cause):
    assert cause in refusal(save(kind, lambda text: text.replace(old, new)))


def gzip_bomb(start):
    return gzip.compress(start) + gzip.compress(b" " * 1_000_000) * 2_000


def bomb_of_two_mild_layers():
    """Neither the tar's gzip nor the dump's is past the limit."""
    piece = gzip.compress(b"-- " + random.Random(1).randbytes(200).hex().encode() * 1_000 + b"\n")
    return gzip.compress(tarred({"dump.sql.gz": piece * 100}))


def endless_tar():
    member = tarfile.TarInfo("uploads/large")
    member.size = 2**70
    return member.tobuf(tarfile.GNU_FORMAT)


TOO_PACKED = "unpacks to more than 800 times its size, which is the limit"
SPACES = {"Posts.xml": b" " * 17_000_000}
ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
BOMBS = {
    "gzip": (lambda: gzip_bomb(b"{"), TOO_PACKED),
    "gzip in gzip": (lambda: gzip.compress(gzip_bomb(b"--")), TOO_PACKED),
    "three gzips": (lambda: gzip.compress(gzip.compress(gzip_bomb(b"{"))), "more than twice, which is the limit"),
    "in a tar": (lambda: tarred({"dump.sql.gz": gzip_bomb(b"--")}), TOO_PACKED),
    "two mild layers": (bomb_of_two_mild_layers, TOO_PACKED),
    "endless tar": (endless_tar, "cut off"),
    "zip": (lambda: zipped(SPACES), TOO_PACKED),
    "bzip2 in a zip": (lambda: zipped({"Posts.xml": b" "}, zipfile.ZIP_BZIP2), "other than Deflate"),
    "7z": (lambda: seven_zipped(SPACES), TOO_PACKED),
    "entities": (lambda: zipped({"Posts.xml": f'<!DOCTYPE r [{ENTITIES}]><r a="&e10;"/>'}), "never expanded"),
    "deep JSON": (lambda: b'{"a":' * 100_000, "nests too deep"),
}


@once
@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused(tmp_path, bomb):
    make, cause = BOMBS[bomb]
    (tmp_path / "bomb").write_bytes(make())
    assert cause in refusal(tmp_path / "bomb")


@once
@pytest.mark.parametrize("kind", KINDS)
def test_an_oversized_line_is_refused(save, kind, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_CHARACTERS", 300_000)
    assert streams.LINE_TOO_LONG in refusal(save(kind, lambda text: text.replace("Café", "x" * 600_000, 1)))


@once
def test_a_7z_is_not_held_in_memory(tmp_path):
    dice = random.Random(1)
    unread = b"".join(dice.randbytes(100) * 400 for _ in range(750))
    (tmp_path / "site.7z").write_bytes(seven_zipped({"Badges.xml": unread, **DUMP}))
    tracemalloc.start()
    try:
        staged(tmp_path / "site.7z")
        # LZMA keeps a dictionary of 16 MB.
        assert tracemalloc.get_traced_memory()[1] < len(unread)
    finally:
        tracemalloc.stop()


@once
@pytest.mark.parametrize("method", ["LZMA", "BZIP2", "PPMD", "DEFLATE", "COPY"])
def test_each_method_of_7z(save, tmp_path, method):
    files = {"Badges.xml": random.Random(1).randbytes(20_000).hex(), **DUMP}
    (tmp_path / "site.7z").write_bytes(seven_zipped(files, getattr(py7zr, f"FILTER_{method}")))
    assert staged(tmp_path / "site.7z") == staged(save("folder"))


@once
def test_the_limits_are_in_the_docs():
    page = (ROOT / "docs" / "importing.md").read_text()
    assert f"{streams.MAX_LINE_CHARACTERS:,} characters" in page
    assert f"{streams.MAX_EXPANSION} times" in page


WORKFLOW = re.search(r"```json\n(.*?)```", (ROOT / "docs" / "workflows.md").read_text(), re.DOTALL)[1]
WORKFLOW = WORKFLOW.replace('"Urgent"', '"Café"')


@pytest.fixture
def admin(db):
    import_forum(CONFORMANCE / "forum.jsonl")
    return browser_client("ada")


def upload(client, content):
    return client.post("/workflows/", {"file": SimpleUploadedFile("flow.json", content)})


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@once
def test_a_saved_workflow_is_the_same_workflow(admin, tmp_path):
    clean = read_definition(json.loads(WORKFLOW)).as_json()
    for name, change in SAVINGS.items():
        (tmp_path / "FLOW.JSON").write_bytes(content := as_bytes(change(WORKFLOW)))
        with transaction.atomic():
            call_command("import_workflow", tmp_path / "FLOW.JSON", "--publish", stdout=io.StringIO())
            assert upload(admin, content).status_code == 302, name
            drafts = [workflow.draft for workflow in Workflow.objects.order_by("id")]
            assert drafts == [clean, clean | {"name": "Café 2"}], name
            transaction.set_rollback(True)


@once
def test_a_bad_workflow_file_is_refused_alike_everywhere(admin, tmp_path):
    for cause, content in {
        "on line 1, this is not UTF-8 text": WORKFLOW.encode("cp1252"),
        "Did you mean connections?": WORKFLOW.replace('"connections"', '"Connections"'),
        "Did you mean parameters?": WORKFLOW.replace('"parameters"', '"PARAMETERS"'),
        "the key “query” is twice": WORKFLOW.replace('"query"', '"query": "status:open", "query"'),
        "may nest 30 levels deep": "[" * 100_000,
        "at most 2,500,000 bytes": WORKFLOW + " " * 2_500_000,
    }.items():
        (tmp_path / "flow.json").write_bytes(as_bytes(content))
        for command in ("import_workflow", "run_workflow"):
            with pytest.raises(CommandError, match=re.escape(cause)):
                call_command(command, tmp_path / "flow.json")
        assert cause in upload(admin, as_bytes(content)).text
    assert not Workflow.objects.exists()


@once
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"actor_username"', '"Actor_Username"', "Did you mean actor_username?"),
        ("action:post", "Action:Post", "Did you mean action:post?"),
        ("1 day ago", "03/05/2026 14:00", "day and month are ambiguous"),
        ("1 day ago", "2026-05-03 14.30", "is not a date"),
    ],
)
def test_a_misspelt_parameter_is_never_published(admin, tmp_path, old, new, cause):
    (tmp_path / "flow.json").write_bytes(WORKFLOW.replace(old, new).encode())
    with pytest.raises(CommandError, match=re.escape(cause)):
        call_command("import_workflow", tmp_path / "flow.json", "--publish")
    assert not Workflow.objects.exists()
