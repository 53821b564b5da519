"""Bytes to lines, however the file was saved or compressed, within stated limits."""

import codecs
import gzip
import io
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


def unpacked(stream: IO[bytes], name: str) -> io.BufferedReader:
    """The stream with its gzip layers, if any, taken off."""
    sizes = {"packed": 0, "unpacked": 0}

    def count(which: str, size: int) -> None:
        sizes[which] += size
        check_expansion(name, sizes["packed"], sizes["unpacked"])

    reader: io.BufferedReader = io.BufferedReader(Metered(stream, lambda size: count("packed", size)), 8192)
    # Browsers sometimes compress a download that was compressed already.
    for _ in range(2):
        if reader.peek(2).startswith(GZIP_MAGIC):
            inner = _Gunzipped(reader, name)
            reader = io.BufferedReader(Metered(inner, lambda size: count("unpacked", size)), 8192)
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


def encoding_of(start: bytes, default: str = "utf-8-sig") -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else default


class Decoder:
    """Decodes a file chunk by chunk, and names the line of a byte that is not text."""

    def __init__(self, name: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._line = 1

    def decode(self, chunk: bytes) -> str:
        """An empty chunk is the end."""
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line = self._line + error.object[: error.start].count(b"\n")
            encoding = self._encoding.removesuffix("-sig").upper()
            cause = f"this is not {encoding} text. Save the file as UTF-8." if chunk else "the file is cut off."
            raise SourceError.at(self._name, line, cause) from None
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
        if pending_size > MAX_LINE_CHARACTERS:
            raise SourceError.at(name, number, LINE_TOO_LONG)
        for offset, line in enumerate(complete):
            if line and line != "\r":
                yield number + offset, line.removesuffix("\r")
        number += len(complete)
        if not chunk:
            return
