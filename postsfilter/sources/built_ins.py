"""Recognises the built-in source types. Their readers are imported only when they are needed."""

import re

from postsfilter.extensions.registry import Registry
from postsfilter.extensions.sources import Source

SEVEN_ZIP_MAGIC = b"7z\xbc\xaf\x27\x1c"
ZIP_MAGIC = b"PK\x03\x04"
_SQL_START = re.compile(r"--|/\*|\\|(?:SET|COPY|CREATE|SELECT|BEGIN|DROP)\b", re.IGNORECASE)


def register(registry: Registry) -> None:
    registry.add_source(
        "archive",
        can_read=_is_archive,
        read="postsfilter.sources.archive.read",
        description="a forum archive (JSON Lines)",
        fallback=True,
    )
    registry.add_source(
        "stackexchange",
        can_read=_is_folder_or_package,
        read="postsfilter.sources.stackexchange.dump.read",
        description="a Stack Exchange dump (folder, .7z or .zip)",
        fallback=True,
    )
    registry.add_source(
        "discourse_backup",
        can_read=lambda source: is_tar(source) or bool(_SQL_START.match(source.head_text)),
        read="postsfilter.sources.discourse.backup.read",
        description="a Discourse backup",
        fallback=True,
    )
    registry.add_source(
        "discourse_database",
        can_read=lambda source: source.location.lower().startswith(("postgres://", "postgresql://")),
        read="postsfilter.sources.discourse.database.read",
        fallback=True,
    )


def is_tar(source: Source) -> bool:
    return source.head[257:262] == b"ustar"


def _is_archive(source: Source) -> bool:
    # An archive may begin with more blank lines than the head holds.
    return bool(source.head) and source.head_text[:1] in ("{", "") and not is_tar(source)


def _is_folder_or_package(source: Source) -> bool:
    if source.path is None:
        return False
    if not source.path.is_file():
        return source.path.is_dir()
    # Not the head: a package is read in place, which is impossible through gzip or a pipe.
    with source.path.open("rb") as file:
        return file.read(len(SEVEN_ZIP_MAGIC)).startswith((SEVEN_ZIP_MAGIC, ZIP_MAGIC))
