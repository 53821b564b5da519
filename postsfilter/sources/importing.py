"""Runs an import: recognises the source, has it read into staging, and hands that to the loader."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from django.utils.module_loading import import_string

from postsfilter.extensions.filter import one_of
from postsfilter.extensions.registry import registry
from postsfilter.extensions.sources import Source, SourceType
from postsfilter.extensions.summary import Summary
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader import ImportOptions, load
from postsfilter.sources.opening import OpenedSource
from postsfilter.sources.staging import Staging

_MAX_ORIGIN_CHARACTERS = 100
_UNSUPPORTED_COMPRESSIONS = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"Rar!": "RAR"}


def import_forum(
    source: str | Path,
    *,
    replace: bool = False,
    same_forum: bool = False,
    allow_older: bool = False,
    allow_removals: bool = False,
    partial: bool = False,
    dry_run: bool = False,
) -> Summary:
    """Bring the database up to date with a source: all of it or, on `SourceError`, nothing."""
    options = ImportOptions(
        replace=replace,
        same_forum=same_forum,
        allow_older=allow_older,
        allow_removals=allow_removals,
        partial=partial,
        dry_run=dry_run,
    )
    return run_import(lambda staging: read_source(str(source), staging), options)


def apply(records: Iterable[Mapping[str, Any]], *, origin: str = "apply", dry_run: bool = False) -> Summary:
    """Add, change and delete just these records, which have the archive's form: all or, on `SourceError`, none.

    `origin` is stored in the events that the changes cause.
    """
    if isinstance(records, Mapping | str | bytes) or not isinstance(records, Iterable):
        raise SourceError("Give the records as a list of dictionaries.")
    if not (isinstance(origin, str) and origin.isprintable() and 0 < len(origin) <= _MAX_ORIGIN_CHARACTERS):
        raise SourceError(f"An origin is a name of 1 to {_MAX_ORIGIN_CHARACTERS} printable characters.")

    def read(staging: Staging) -> None:
        staging.summary.source = "the records"
        for position, record in enumerate(records, start=1):
            staging.add_record(record, position)

    return run_import(read, ImportOptions(partial=True, dry_run=dry_run, origin=origin))


def run_import(read: Callable[[Staging], None], options: ImportOptions) -> Summary:
    # The whole source is read and checked before the database is locked.
    try:
        with closing(Staging(options.partial)) as staging:
            read(staging)
            load(staging, options)
    except sqlite3.OperationalError as error:
        raise SourceError(f"The import's temporary file failed: {error}. TMPDIR says where it goes.") from None
    return staging.summary


def read_source(location: str, staging: Staging) -> None:
    try:
        with ExitStack() as cleanup:
            source = OpenedSource(location, cleanup)
            source_type = _find_source_type(source)
            # A URL may hold a password, so no message repeats it.
            staging.summary.source = location if source.path else f"the {source_type.name} source"
            read = import_string(source_type.read) if isinstance(source_type.read, str) else source_type.read
            read(source, staging)
    except OSError as error:
        name = "The URL" if "://" in location else str(error.filename or location)
        raise SourceError.at(name, None, f"{error.strerror or error}.") from None


def _find_source_type(source: Source) -> SourceType:
    source_types = registry.source_types.values()
    claims = [source_type for source_type in source_types if not source_type.fallback and source_type.can_read(source)]
    if len(claims) > 1:
        names = one_of(claim.name for claim in claims)
        raise SourceError(f"More than one plugin can read this source, as {names}. Keep only one of them installed.")
    if claims:
        return claims[0]
    for source_type in source_types:
        if source_type.fallback and source_type.can_read(source):
            return source_type
    raise _explain_unrecognised(source)


def _explain_unrecognised(source: Source) -> SourceError:
    supported = one_of(filter(None, (source_type.description for source_type in registry.source_types.values())))
    if source.path is None:
        return SourceError(f"A URL must be a Discourse database's, postgresql://…. Else give {supported}.")
    name, text = source.location, source.head_text
    if not source.head:
        return SourceError.at(name, None, "the file is empty.")
    if text.startswith("<"):
        return SourceError.at(name, None, "for a Stack Exchange dump, give the folder that holds Posts.xml.")
    if text.startswith("["):
        return SourceError.at(name, None, "an archive has one JSON object a line, not an array. Try jq -c '.[]'.")
    for magic, compression in _UNSUPPORTED_COMPRESSIONS.items():
        if source.head.startswith(magic):
            return SourceError.at(name, None, f"this is packed with {compression}. Unpack it and import that.")
    if text.startswith("PGDMP"):
        return SourceError.at(name, None, "this is pg_dump's custom format. Convert it with pg_restore -f dump.sql.")
    return SourceError.at(name, 1, f"this is not {supported}.")
