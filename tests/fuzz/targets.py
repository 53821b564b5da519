"""Each takes any bytes. An exception is a finding."""

import tempfile
from contextlib import closing, suppress
from pathlib import Path

from postsfilter import parse
from postsfilter.language import limits
from postsfilter.language.tokens import tokenize
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import read_source
from postsfilter.sources.staging import Staging
from tests.helpers import run

FILE_BREAK = b"\n====\n"
DUMP_FILES = ("Posts.xml", "Users.xml", "Votes.xml", "PostHistory.xml", "Tags.xml")


def query(data):
    text = data.decode(errors="replace")
    parsed = parse(text)
    assert all(0 <= token.start < token.end <= len(text) for token in tokenize(text))
    assert all(problem.fragment == text[problem.start : problem.end] for problem in parsed.problems)
    if not parsed.problems and len(printed := str(parsed)) <= limits.MAX_CHARACTERS:
        assert parse(printed) == parsed, printed


def resolving(data):
    """Needs the conformance forum."""
    for name in ("anonymous", "ada"):
        found = run(data.decode(errors="replace"), name)
        if not found.errors:
            assert len(found.page(5).posts) == min(found.count(), 5)


def archive(data):
    _stage({"file": data}, "file")


# A file is recognised by its content, so these differ only in their seeds.
discourse = packed = archive


def stackexchange(data):
    _stage(dict(zip(DUMP_FILES, data.split(FILE_BREAK), strict=False)), "")


def _stage(files, source):
    with tempfile.TemporaryDirectory() as folder, closing(Staging()) as staging, suppress(SourceError):
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        read_source(str(Path(folder, source)), staging)
        staging.finish()
        # What was staged must also come back out.
        for shape in staging.record_classes.values():
            assert len(list(staging.records(shape))) == staging.count(shape)
