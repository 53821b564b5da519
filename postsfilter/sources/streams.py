"""Decompresses and decodes a file, within the documented limits."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from postsfilter.sources.errors import SourceError

CHUNK_BYTES = 256 * 1024
MAX_LINE_CHARACTERS = 64_000_000
MAX_EXPANSION = 800
_EXPANSION_GRACE_BYTES = 16_000_000
_GZIP_MAGIC = b"\x1f\x8b"

LINE_TOO_LONG = f"the line has more than {MAX_LINE_CHARACTERS:,} characters, which is the limit."


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    """Refuse a decompression bomb."""
    if unpacked_bytes > max(packed_bytes * MAX_EXPANSION, _EXPANSION_GRACE_BYTES):
        cause = f"it unpacks to more than {MAX_EXPANSION} times its size, which is the limit."
        raise SourceError.at(name, None, f"{cause} If you trust it, unpack it and import that.")


class CountingReader(io.RawIOBase):
    """Wraps a stream, and passes the size of each read to `on_read`."""

    def __init__(self, stream: Any, on_read: Callable[[int], object]) -> None:
        self._stream, self._on_read = stream, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


class ExpansionGuard:
    """Compares the bytes that are read from a file with those that come out of all its layers of compression."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._packed_bytes = self._unpacked_bytes = 0

    def watch_packed(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(CountingReader(stream, self._count_packed), 8192)

    def watch_unpacked(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(CountingReader(stream, self._count_unpacked), 8192)

    def _count_packed(self, size: int) -> None:
        self._packed_bytes += size

    def _count_unpacked(self, size: int) -> None:
        self._unpacked_bytes += size
        check_expansion(self.name, self._packed_bytes, self._unpacked_bytes)


def gunzip(stream: Any, guard: ExpansionGuard) -> io.BufferedReader:
    """Return the stream without its layers of gzip, if it has any."""
    reader = guard.watch_packed(stream)
    # Browsers sometimes compress a download that was compressed already.
    for _ in range(2):
        if reader.peek(2).startswith(_GZIP_MAGIC):
            reader = guard.watch_unpacked(_GzipReader(guard.name, "rb", fileobj=reader))
    if reader.peek(2).startswith(_GZIP_MAGIC):
        raise SourceError.at(guard.name, None, "it is gzipped more than twice, which is the limit.")
    return reader


class _GzipReader(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except EOFError:
            raise _GzipError(self.name, "the compressed file is cut off.") from None
        except (zlib.error, gzip.BadGzipFile) as error:
            raise _GzipError(self.name, f"the compressed file is damaged ({error}).") from None


class _GzipError(SourceError):
    """Keeps its cause apart, so that `read_lines` can add the line number."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.cause = cause


def read_lines(stream: io.BufferedReader, name: str, keep_empty: bool = False) -> Iterator[tuple[int, str]]:
    """Yield each line of a UTF-8, UTF-16 or UTF-32 file, with its number and without its ending."""
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)))
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), ""), start=1):
            line = line.removesuffix("\n")
            if len(line) > MAX_LINE_CHARACTERS:
                raise SourceError.at(name, number, LINE_TOO_LONG)
            if line or keep_empty:
                yield number, line
    except _GzipError as error:
        raise SourceError.at(name, number + 1, error.cause) from None
    except UnicodeDecodeError as error:
        raise explain_decode_error(error, name, number + 1) from None


def explain_decode_error(error: UnicodeDecodeError, name: str, first_line: int) -> SourceError:
    """`first_line` is the line on which the chunk that could not be decoded begins."""
    before = error.object[: error.start]
    line = first_line + (before.count(b"\n") or before.count(b"\r"))
    if error.reason in ("unexpected end of data", "truncated data"):
        return SourceError.at(name, line, "the file is cut off.")
    encoding = error.encoding.upper().replace("CHARMAP", "the declared encoding's")
    return SourceError.at(name, line, f"this is not {encoding} text. Save the file as UTF-8.")
