"""Recognising a source, reading it, and handing it to the loader."""

import io
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from postsfilter.extensions.summary import Summary
from postsfilter.sources import archive, streams
from postsfilter.sources.discourse import backup, live
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader import ImportOptions, load
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.stackexchange import dump
from postsfilter.sources.staging import Staging

_SQL_START = re.compile(r"--|/\*|\\|(?:SET|COPY|CREATE|SELECT|BEGIN|DROP)\b", re.IGNORECASE)
_OTHER_PACKINGS = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"Rar!": "RAR"}
_SOURCES = "a forum archive (JSON Lines), a Stack Exchange dump (folder, .7z or .zip) or a Discourse backup"


def import_forum(
    source: str | Path, *, replace: bool = False, same_forum: bool = False, allow_older: bool = False
) -> Summary:
    """Bring the database up to date with a source: all of it or, on `SourceError`, nothing."""
    return import_from(
        lambda staging: read_source(str(source), staging), ImportOptions(replace, same_forum, allow_older)
    )


def import_from(read: Callable[[Staging], None], options: ImportOptions) -> Summary:
    # The whole source is read and checked before the database is locked.
    try:
        with closing(Staging()) as staging:
            read(staging)
            load(staging, options)
    except sqlite3.OperationalError as error:
        raise SourceError(f"The import's temporary file failed: {error}. TMPDIR says where it goes.") from None
    return staging.summary


def read_source(source: str, staging: Staging) -> None:
    if source.lower().startswith(("postgres://", "postgresql://")):
        live.read(source, staging)
        return
    if "://" in source:
        raise SourceError(f"A URL must be a Discourse database's, postgresql://…. Else give {_SOURCES}.")
    path = Path(source)
    staging.summary.source = source
    try:
        if path.is_dir() or (path.is_file() and dump.is_packed(path)):
            dump.read(path, staging)
            return
        with path.open("rb") as file, progress_bar("Reading", path.stat().st_size or None, "B") as bar:
            _read_stream(io.BufferedReader(streams.Metered(file, bar.update)), source, staging)
    except OSError as error:
        raise SourceError.at(str(error.filename or source), None, f"{error.strerror or error}.") from None


def _read_stream(file: io.BufferedReader, name: str, staging: Staging) -> None:
    expansion = streams.Expansion(name)
    stream = streams.gunzipped(file, expansion)
    head = stream.peek(4096)
    text = head.decode(streams.encoding_of(head), errors="ignore").lstrip()
    if head[257:262] == b"ustar":
        backup.read_tar(stream, expansion, staging)
    elif not head:
        raise SourceError.at(name, None, "the file is empty.")
    elif _SQL_START.match(text):
        backup.read_sql(stream, name, staging)
    elif text.startswith("{") or not text:
        archive.read(stream, name, staging)
    elif text.startswith("<"):
        raise SourceError.at(name, None, "for a Stack Exchange dump, give the folder that holds Posts.xml.")
    elif text.startswith("["):
        raise SourceError.at(name, None, "an archive has one JSON object a line, not an array. Try jq -c '.[]'.")
    elif packing := next((each for magic, each in _OTHER_PACKINGS.items() if head.startswith(magic)), None):
        raise SourceError.at(name, None, f"this is packed with {packing}. Unpack it and import that.")
    elif text.startswith("PGDMP"):
        raise SourceError.at(name, None, "this is pg_dump's custom format. Convert it with pg_restore -f dump.sql.")
    else:
        raise SourceError.at(name, 1, f"this is not {_SOURCES}.")
