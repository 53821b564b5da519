"""Opens the argument of `import_forum`, so that it can be recognised first and read afterwards."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.progress import progress_bar

_HEAD_BYTES = 4096


class OpenedSource:
    """Implements `extensions.sources.Source`. A file is opened only once, because it may be a pipe."""

    def __init__(self, location: str, cleanup: ExitStack) -> None:
        self.location = location
        self.path = None if "://" in location else Path(location)
        self.expansion = streams.ExpansionGuard(location)
        self.head = b""
        self._cleanup = cleanup
        self._stream: io.BufferedReader | None = None
        self._bar: Any = None
        if self.path and not self.path.is_dir():
            file = cleanup.enter_context(self.path.open("rb"))
            self._stream = streams.gunzip(streams.CountingReader(file, self._show_progress), self.expansion)
            self.head = self._stream.peek(_HEAD_BYTES)
        self.head_text = self.head.decode(json.detect_encoding(self.head), errors="ignore").lstrip()

    def open(self) -> io.BufferedReader:
        if self.path is None or self._stream is None:
            raise SourceError("This source is not a file, or has been read already.")
        stream, self._stream = self._stream, None
        self._bar = self._cleanup.enter_context(progress_bar("Reading", self.path.stat().st_size or None, "B"))
        return stream

    def lines(self) -> Iterator[str]:
        return (f"{line}\n" for _, line in streams.read_lines(self.open(), self.location, keep_empty=True))

    def _show_progress(self, size: int) -> None:
        if self._bar is not None:
            self._bar.update(size)
