"""The types behind `registry.add_source`, which teaches `import_forum` a new kind of file, folder or URL."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from postsfilter.extensions.summary import Summary


class Source(Protocol):
    """The file, folder or URL that was given to `import_forum`. A gzipped file is unpacked as it is read."""

    # The argument as it was typed. A URL may hold a password, so keep it out of messages.
    location: str
    # None for a URL.
    path: Path | None
    # The first bytes of a file, and those bytes as text without leading space. Both are empty for a folder or URL.
    head: bytes
    head_text: str

    def open(self) -> IO[bytes]:
        """Return the file's bytes. It may be a pipe, so it can be read only once."""

    def lines(self) -> Iterator[str]:
        """Decode the file, and yield its lines with LF for every line ending."""


class Importer(Protocol):
    """Takes a source's records. Nothing reaches the database until all of them have been checked."""

    summary: Summary

    def add_record(self, record: Mapping[str, Any], line: int | None = None) -> None:
        """Check and keep one record, which has the form of an archive's line. An error names `line`."""


ReadFunction = Callable[[Source, Importer], None]


@dataclass(frozen=True)
class SourceType:
    name: str
    can_read: Callable[[Source], bool]
    # A dotted path is imported only when it is needed, so that a heavy reader does not slow every command.
    read: ReadFunction | str
    # Such as "a CSV file of posts", for the message that lists what can be imported.
    description: str
    # A fallback is asked only if no other source type can read the source.
    fallback: bool
