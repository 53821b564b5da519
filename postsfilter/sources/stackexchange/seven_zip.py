"""py7zr writes members out; these take its writes and feed them to parsers. It is slow to import."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from py7zr import SevenZipFile, exceptions
from py7zr.exceptions import PasswordRequired
from py7zr.io import NullIO, WriterFactory

from postsfilter.sources.stackexchange.xml_rows import XmlRows
from postsfilter.sources.streams import CHUNK_BYTES

__all__ = ["ERRORS", "Feeders", "PasswordRequired", "Rationed", "SevenZipFile"]

ERRORS = (
    *(exceptions.ArchiveError, exceptions.AbsolutePathError),
    # py7zr trusts what a header says, and fails wherever a damaged one leads it.
    *(ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError),
)

_RATION_BYTES = 1024


class Rationed(io.BufferedReader):
    """py7zr holds several copies of all that one read unpacks to, so it gets little at a time."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.is_unpacking = False

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(min(size, _RATION_BYTES) if size and self.is_unpacking else size)


class Feeders(WriterFactory):
    def __init__(self, parsers: Mapping[str, XmlRows], on_bytes: Callable[[int], object]) -> None:
        self._parsers = {PurePosixPath(name).name: parser for name, parser in parsers.items()}
        self._on_bytes = on_bytes

    def create(self, filename: str) -> "_Feeder":
        parser = self._parsers.get(PurePosixPath(filename).name)
        if parser is None:
            # py7zr gives the second of two members of one name a new name.
            raise exceptions.Bad7zFile("a file is in it twice")
        return _Feeder(parser, self._on_bytes)


class _Feeder(NullIO):
    def __init__(self, parser: XmlRows, on_bytes: Callable[[int], object]) -> None:
        self._parser, self._on_bytes = parser, on_bytes

    def write(self, data: bytes | bytearray) -> int:
        for start in range(0, len(data), CHUNK_BYTES):
            self._parser.feed(bytes(data[start : start + CHUNK_BYTES]))
        self._on_bytes(len(data))
        return len(data)
