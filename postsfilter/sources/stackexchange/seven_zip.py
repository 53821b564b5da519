"""py7zr writes members out; these take its writes and feed them to parsers. It is slow to import."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

from py7zr import SevenZipFile, exceptions
from py7zr.exceptions import PasswordRequired
from py7zr.io import NullIO, WriterFactory

from postsfilter.sources.stackexchange.xml_rows import XmlRows
from postsfilter.sources.streams import CHUNK_BYTES

__all__ = ["ERRORS", "Feeders", "PasswordRequired", "SevenZipFile"]

ERRORS = (exceptions.ArchiveError, exceptions.AbsolutePathError)


class Feeders(WriterFactory):
    def __init__(self, parsers: Mapping[str, XmlRows], on_bytes: Callable[[int], object]) -> None:
        self._parsers = {PurePosixPath(name).name: parser for name, parser in parsers.items()}
        self._on_bytes = on_bytes

    def create(self, filename: str) -> "_Feeder":
        return _Feeder(self._parsers[PurePosixPath(filename).name], self._on_bytes)


class _Feeder(NullIO):
    def __init__(self, parser: XmlRows, on_bytes: Callable[[int], object]) -> None:
        self._parser, self._on_bytes = parser, on_bytes

    def write(self, data: bytes | bytearray) -> int:
        for start in range(0, len(data), CHUNK_BYTES):
            self._parser.feed(bytes(data[start : start + CHUNK_BYTES]))
        self._on_bytes(len(data))
        return len(data)
