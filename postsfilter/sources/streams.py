"""Bytes to lines, however the file was saved or compressed, within stated limits."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from postsfilter.sources.errors import SourceError

CHUNK_BYTES = 256 * 1024
MAX_LINE_CHARACTERS = 64_000_000
MAX_EXPANSION = 800
_EXPANSION_GRACE_BYTES = 16_000_000

LINE_TOO_LONG = f"the line has more than {MAX_LINE_CHARACTERS:,} characters, which is the limit."
GZIP_MAGIC = b"\x1f\x8b"


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(packed_bytes * MAX_EXPANSION, _EXPANSION_GRACE_BYTES):
        cause = f"it unpacks to more than {MAX_EXPANSION} times its size, which is the limit."
        raise SourceError.at(name, None, f"{cause} If you trust it, unpack it and import that.")


class Metered(io.RawIOBase):
    """Reads another stream, and reports how many bytes each read gave."""

    def __init__(self, inner: Any, on_read: Callable[[int], object]) -> None:
        self._inner, self._on_read = inner, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._inner.read(len(buffer))
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


class Expansion:
    """Counts what is read from a file and what comes out of it, through every layer of packing."""

    def __init__(self, name: str) -> None:
        self.name, self._packed, self._unpacked = name, 0, 0

    def packed(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(Metered(stream, self._count_packed), 8192)

    def unpacked(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(Metered(stream, self._count_unpacked), 8192)

    def _count_packed(self, size: int) -> None:
        self._packed += size

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        check_expansion(self.name, self._packed, self._unpacked)


def gunzipped(stream: Any, expansion: Expansion) -> io.BufferedReader:
    """The stream with its gzip layers, if any, taken off."""
    reader = expansion.packed(stream)
    # Browsers sometimes compress a download that was compressed already.
    for _ in range(2):
        if reader.peek(2).startswith(GZIP_MAGIC):
            reader = expansion.unpacked(_Gunzipped(reader, expansion.name))
    if reader.peek(2).startswith(GZIP_MAGIC):
        raise SourceError.at(expansion.name, None, "it is gzipped more than twice, which is the limit.")
    return reader


class _Gunzipped:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._file, self._name = gzip.GzipFile(fileobj=stream), name

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except EOFError:
            raise DamagedStream(self._name, "the compressed file is cut off.") from None
        except (zlib.error, gzip.BadGzipFile) as error:
            raise DamagedStream(self._name, f"the compressed file is damaged ({error}).") from None


class DamagedStream(SourceError):
    """Found below the level of lines. Whoever counts lines adds the number."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.cause = cause


def encoding_of(start: bytes, default: str = "utf-8") -> str:
    """By the BOM or, as all our files begin with ASCII, by where the zero bytes are."""
    encoding = json.detect_encoding(start)
    return default if encoding == "utf-8" else encoding


def undecodable(error: UnicodeDecodeError) -> tuple[int, str]:
    """How many lines of the decoded bytes are before the fault, and what to say."""
    before = error.object[: error.start]
    encoding = error.encoding.removesuffix("-sig").upper().replace("CHARMAP", "the declared encoding's")
    return before.count(b"\n") or before.count(b"\r"), f"this is not {encoding} text. Save the file as UTF-8."


class Decoder:
    """Decodes a file chunk by chunk, with LF for every line ending, and names the line of a byte that is not text."""

    def __init__(self, name: str, encoding: str) -> None:
        self._name = name
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        self._line = 1

    def decode(self, chunk: bytes) -> str:
        """An empty chunk is the end."""
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            lines_before, cause = undecodable(error)
            cause = cause if chunk else "the file is cut off."
            raise SourceError.at(self._name, self._line + lines_before, cause) from None
        self._line += text.count("\n")
        return text


def lines(stream: io.BufferedReader, name: str) -> Iterator[tuple[int, str]]:
    """Each line that is not empty, with its number and without its ending."""
    decoder = Decoder(name, encoding_of(stream.peek(4)))
    pending: list[str] = []
    number, pending_size = 1, 0
    while True:
        try:
            chunk = stream.read1(CHUNK_BYTES)
        except DamagedStream as damage:
            raise SourceError.at(name, number, damage.cause) from None
        *complete, rest = (decoder.decode(chunk) + ("" if chunk else "\n")).split("\n")
        if complete:
            complete[0] = "".join([*pending, complete[0]])
            pending, pending_size = [], 0
        pending.append(rest)
        pending_size += len(rest)
        if (len(complete[0]) if complete else pending_size) > MAX_LINE_CHARACTERS:
            raise SourceError.at(name, number, LINE_TOO_LONG)
        for offset, line in enumerate(complete):
            if line:
                yield number + offset, line
        number += len(complete)
        if not chunk:
            return
