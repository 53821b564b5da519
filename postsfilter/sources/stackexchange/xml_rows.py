"""The `<row …/>` elements of one file, from bytes that are pushed in."""

import codecs
import re
from collections.abc import Callable
from xml.parsers import expat

from postsfilter.language.problems import quote
from postsfilter.sources import streams
from postsfilter.sources.errors import SourceError
from postsfilter.sources.spellings import Names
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
_CUT_OFF = {expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS], expat.errors.codes["unclosed token"]}


class XmlRows:
    def __init__(self, name: str, columns: Names, on_row: Callable[[Row], None]) -> None:
        self._name, self._columns, self._on_row = name, columns, on_row
        # Attributes that have been met, and need no respelling.
        self._plain: set[str] = set()
        self._start = b""
        self._decoder: streams.Decoder | None = None
        self._pending: list[str] = []
        self._unparsed_size = 0
        self._leading_lines = 0
        self._has_begun = self._has_root = False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._element
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        if self._decoder:
            text = self._decoder.decode(chunk)
        else:
            self._start += chunk
            if chunk and len(self._start) < _DECLARATION_BYTES:
                return
            self._decoder = streams.Decoder(self._name, _encoding_of(self._start))
            text = self._decoder.decode(self._start) + ("" if chunk else self._decoder.decode(b""))
        if not self._has_begun:
            self._leading_lines += text[: len(text) - len(text.lstrip())].count("\n")
            text = text.lstrip()
            self._has_begun = bool(text)
        self._unparsed_size += len(text)
        if self._unparsed_size > streams.MAX_LINE_CHARACTERS:
            raise SourceError.at(self._name, self._line, streams.LINE_TOO_LONG)
        # Cut between elements, so that no character reference is split.
        cut = text.rfind("<") if chunk else len(text)
        if cut < 0:
            self._pending.append(text)
            return
        complete, self._pending = "".join([*self._pending, text[:cut]]), [text[cut:]]
        try:
            self._parser.Parse(_FORBIDDEN.sub("\ufffd", _SURROGATE_PAIR.sub(_joined, complete)), not chunk)
        except expat.ExpatError as error:
            cause = "is cut off" if error.code in _CUT_OFF else f"is not XML ({expat.ErrorString(error.code)})"
            raise SourceError.at(self._name, error.lineno + self._leading_lines, f"the file {cause}.") from None

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._leading_lines

    def _element(self, tag: str, attributes: dict[str, str]) -> None:
        self._unparsed_size = 0
        if tag.lower() == "row":
            if not attributes.keys() <= self._plain:
                self._plain |= {each for each in attributes if self._columns.find(each) in (each, None)}
                attributes = self._columns.respell(attributes, self._name, self._line)
            self._on_row(Row(attributes, self._name, self._line))
        elif self._has_root:
            cause = f'a dump holds only rows such as <row Id="1" …/>, and this is a {quote(tag)} element.'
            raise SourceError.at(self._name, self._line, cause)
        self._has_root = True

    def _refuse_doctype(self, *_: object) -> None:
        raise SourceError.at(self._name, self._line, "a dump has no DOCTYPE, and entities are never expanded.")


def _joined(pair: re.Match[str]) -> str:
    halves = "".join(chr(int(code[1:], 16) if code[0] in "xX" else int(code)) for code in pair.groups())
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _encoding_of(start: bytes) -> str:
    declared = _DECLARED_ENCODING.match(start)
    try:
        encoding = codecs.lookup(declared[1].decode()).name if declared else "utf-8"
    except LookupError:
        encoding = "utf-8"
    return streams.encoding_of(start, default=encoding if encoding.startswith(("iso8859", "cp12")) else "utf-8")
