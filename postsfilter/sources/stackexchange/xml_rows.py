"""Parses the `<row …/>` elements of one XML file."""

import codecs
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from xml.parsers import expat

from postsfilter.language.problems import quote
from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.parsing import NameMatcher
from postsfilter.sources.tables import Row

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""", re.IGNORECASE)
_DECLARATION_BYTES = 200
# XML forbids these characters, and published dumps hold them all the same.
_FORBIDDEN = re.compile(
    r"&#(?:x0*(?:[0-8BCEF]|1[0-9A-F]|FFF[EF]|D[89A-F][0-9A-F]{2})|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]",
    re.IGNORECASE,
)
_SURROGATE_PAIR = re.compile(
    r"&#(xD[89AB][0-9A-F]{2}|5[56][0-9]{3});&#(xD[C-F][0-9A-F]{2}|5[67][0-9]{3});", re.IGNORECASE
)
_CUT_OFF_CODES = {expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS], expat.errors.codes["unclosed token"]}


class RowParser:
    """Takes bytes through `feed`, because py7zr can only write a member out, and calls `on_row` for each row.

    The text is decoded here and not by expat, which cannot read UTF-32 or the characters that XML forbids.
    """

    def __init__(self, name: str, columns: NameMatcher, on_row: Callable[[Row], None]) -> None:
        self._name, self._columns, self._on_row = name, columns, on_row
        # Attribute names that have been seen, and need no normalising.
        self._exact_names: set[str] = set()
        self._head = b""
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._decoded_lines = 0
        self._pending: list[str] = []
        self._unparsed_size = 0
        self._leading_lines = 0
        self._has_begun = self._has_root = False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_element
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> None:
        """Parse the next chunk. An empty chunk ends the file."""
        is_final = not chunk
        if self._decoder is None:
            chunk = self._head = self._head + chunk
            if not is_final and len(chunk) < _DECLARATION_BYTES:
                return
            decoder = codecs.getincrementaldecoder(_detect_encoding(chunk))()
            self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            text = self._decoder.decode(chunk, is_final)
        except UnicodeDecodeError as error:
            raise streams.explain_decode_error(error, self._name, self._decoded_lines + 1) from None
        self._decoded_lines += text.count("\n")
        # XML allows no space before its declaration.
        if not self._has_begun:
            self._leading_lines += text[: len(text) - len(text.lstrip())].count("\n")
            text = text.lstrip()
            self._has_begun = bool(text)
        self._unparsed_size += len(text)
        if self._unparsed_size > streams.MAX_LINE_CHARACTERS:
            raise SourceError.at(self._name, self._line, streams.LINE_TOO_LONG)
        # Cut between elements, so that no character reference is split.
        cut = len(text) if is_final else text.rfind("<")
        if cut < 0:
            self._pending.append(text)
            return
        complete, self._pending = "".join([*self._pending, text[:cut]]), [text[cut:]]
        try:
            self._parser.Parse(_FORBIDDEN.sub("\ufffd", _SURROGATE_PAIR.sub(_join_surrogates, complete)), is_final)
        except expat.ExpatError as error:
            cause = "is cut off" if error.code in _CUT_OFF_CODES else f"is not XML ({expat.ErrorString(error.code)})"
            raise SourceError.at(self._name, error.lineno + self._leading_lines, f"the file {cause}.") from None

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._leading_lines

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self._unparsed_size = 0
        if tag.lower() == "row":
            if not attributes.keys() <= self._exact_names:
                self._exact_names |= {name for name in attributes if self._columns.find(name) in (name, None)}
                attributes = self._columns.normalise_keys(attributes, self._name, self._line)
            self._on_row(Row(attributes, self._name, self._line))
        elif self._has_root:
            cause = f'a dump holds only rows such as <row Id="1" …/>, and this is a {quote(tag)} element.'
            raise SourceError.at(self._name, self._line, cause)
        self._has_root = True

    def _refuse_doctype(self, *_: object) -> None:
        raise SourceError.at(self._name, self._line, "a dump has no DOCTYPE, and entities are never expanded.")


def _join_surrogates(pair: re.Match[str]) -> str:
    halves = "".join(chr(int(code[1:], 16) if code[0] in "xX" else int(code)) for code in pair.groups())
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _detect_encoding(head: bytes) -> str:
    """Trust the declaration only for 8-bit encodings: an editor that saves as UTF-16 leaves it saying UTF-8."""
    if declaration := _DECLARED_ENCODING.match(head):
        with suppress(LookupError):
            if (encoding := codecs.lookup(declaration[1].decode()).name).startswith(("iso8859", "cp12")):
                return encoding
    return json.detect_encoding(head)
