"""Adapts py7zr, which unpacks into files, to feed parsers. Import this module late: py7zr is slow to import."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from py7zr import exceptions
from py7zr.io import NullIO, WriterFactory

from postsfilter.sources.stackexchange.xml_rows import RowParser
from postsfilter.sources.streams import CHUNK_BYTES

ERRORS = (
    *(exceptions.ArchiveError, exceptions.AbsolutePathError),
    # py7zr trusts what a header says, and fails wherever a damaged one leads it.
    *(ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError),
)

_MAX_READ_BYTES = 1024


class SmallReadsFile(io.BufferedReader):
    """Limits the size of reads while unpacking, because py7zr holds several copies of all that one read unpacks to."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.is_unpacking = False

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(min(size, _MAX_READ_BYTES) if size and self.is_unpacking else size)


class ParserWriterFactory(WriterFactory):
    def __init__(self, parsers: Mapping[str, RowParser], on_bytes: Callable[[int], object]) -> None:
        self._parsers = {PurePosixPath(name).name: parser for name, parser in parsers.items()}
        self._on_bytes = on_bytes

    def create(self, filename: str) -> "_ParserWriter":
        parser = self._parsers.get(PurePosixPath(filename).name)
        if parser is None:
            # py7zr gives the second of two members of one name a new name.
            raise exceptions.Bad7zFile("a file is in it twice")
        return _ParserWriter(parser, self._on_bytes)


class _ParserWriter(NullIO):
    def __init__(self, parser: RowParser, on_bytes: Callable[[int], object]) -> None:
        self._parser, self._on_bytes = parser, on_bytes

    def write(self, data: bytes | bytearray) -> int:
        for start in range(0, len(data), CHUNK_BYTES):
            self._parser.feed(bytes(data[start : start + CHUNK_BYTES]))
        self._on_bytes(len(data))
        return len(data)
