"""What a post has besides words: links, images, code, quotes and mentions.

They are read from the sanitised HTML, which has lost its classes. So Discourse's quotes, link previews, emoji and
mentions are known by their shape.
"""

import html
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import regex

from postsfilter.language.names import fold

FEATURE_KINDS = ("link", "image", "code", "quote")

_READ_ELEMENTS = r"(?:a|img|pre|code|blockquote|aside|header)\b"
_FEATURE_START = re.compile(f"<{_READ_ELEMENTS}")
# The tags that are read, and any other with attributes, which must not pass for text and may hold angle brackets.
_TAG = re.compile(rf'<(/?)({_READ_ELEMENTS}|[a-z0-9]++(?= ))((?>(?:[^>"]++|"[^"]*+")*))>')
# Our own Markdown leaves Discourse's [quote] as text.
_QUOTE_TAG = re.compile(r"\[(/?)quote(?:=[^\[\]<]{0,500}+)?\]", re.IGNORECASE)
_ATTRIBUTE = re.compile(r'([a-z]++)="([^"]*+)"')
_BARE_URL = regex.compile(r"""https?://[^\s<>"\p{Ps}\p{Pe}\p{Pi}\p{Pf}，。、；！？]++""", regex.IGNORECASE)
# Not in an e-mail address, a path or a package's name such as @types/node. Chinese has no space before it.
_MENTION = regex.compile(r"(?<![[\w/@=+\\]--[\p{Han}\p{Hiragana}\p{Katakana}]])@(\w[\w.-]*+)(?![/@])", regex.VERSION1)
_PROFILE = re.compile(r"/(?:u|users|g|groups)/[^/]")
# What Discourse makes of an @name, a #name or an attachment, perhaps under a forum's own folder.
_GENERATED_PATH = re.compile(r"(?:/(?!t/)[^/]+)?/(?:u|users|g|groups|c|tags?|(?:secure-)?uploads)/")
_IMAGE_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|heic)(?:$|[?#])", re.IGNORECASE)
_EMOJI_NAME = re.compile(r":[\w+-]+(?::t[1-6])?:")
_HOST = regex.compile(r"[\w-]+(?:\.[\w-]+)*|[0-9a-f:]+:[0-9a-f]*")


class Address(NamedTuple):
    """The folded labels of a link's host, and the folded segments of its path."""

    host: tuple[str, ...]
    path: tuple[str, ...]


@dataclass
class Features:
    kinds: set[str] = field(default_factory=set)
    addresses: set[Address] = field(default_factory=set)
    # Folded, and without the @.
    mentions: set[str] = field(default_factory=set)


def parse_address(url: str) -> Address | None:
    """Return None unless the URL names a host. Its scheme, port, query and fragment are dropped."""
    try:
        parts = urlsplit(url)
        host = fold(parts.hostname or "").rstrip(".")
        if not _HOST.fullmatch(host):
            return None
        # One spelling for an international name.
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError:
        return None
    return Address(tuple(host.split(".")), tuple(fold(unquote(part)) for part in parts.path.split("/") if part))


def find_features(raw: str, cooked: str) -> Features:
    has_quote_tags = "[" in raw and "[/quote]" in raw.lower()
    if not (has_quote_tags or _may_name_something(cooked) or _FEATURE_START.search(cooked)):
        return Features()
    reader = _Reader(raw, has_quote_tags)
    position = 0
    for tag in _TAG.finditer(cooked):
        reader.read_text(cooked[position : tag.start()])
        position = tag.end()
        if tag[1]:
            reader.end_element(tag[2])
        else:
            reader.start_element(tag[2], tag[3])
    reader.read_text(cooked[position:])
    return reader.features


@dataclass
class _Reader:
    """Discourse puts a quoted post or a link's preview in an <aside>. What is inside is not the author's."""

    raw: str
    has_quote_tags: bool
    features: Features = field(default_factory=Features)
    code_depth: int = 0
    aside_depth: int = 0
    quote_depth: int = 0
    # The part of an outermost <aside> that is being read. Only a preview of another site has a header.
    aside_part: Literal["heading", "header", "body"] = "body"
    href: str | None = None

    @property
    def is_own_text(self) -> bool:
        return not (self.code_depth or self.aside_depth or self.quote_depth)

    def start_element(self, name: str, attributes: str) -> None:
        if name == "a":
            self.href = _read_attributes(attributes).get("href", "")
        elif name == "img" and self.is_own_text:
            self._read_image(_read_attributes(attributes))
        elif name in ("code", "pre"):
            self._note("code")
            self.code_depth += 1
        elif name == "blockquote":
            # A preview of a topic of the same forum looks just like a quote, but is written as a bare URL.
            if self.is_own_text or (self.aside_part == "heading" and self.has_quote_tags):
                self.features.kinds.add("quote")
            self.aside_part = "body"
        elif name == "aside":
            self.aside_part = "heading" if self.is_own_text else "body"
            self.aside_depth += 1
        elif name == "header" and self.aside_part == "heading":
            self.aside_part = "header"

    def end_element(self, name: str) -> None:
        if name == "a":
            if self.href and (self.is_own_text or self._is_previewed(self.href)):
                self._read_link(self.href)
            self.href = None
        elif name == "header":
            self.aside_part = "body"
        elif name in ("code", "pre"):
            self.code_depth = max(self.code_depth - 1, 0)
        elif name == "aside":
            self.aside_depth, self.aside_part = max(self.aside_depth - 1, 0), "body"

    def read_text(self, text: str) -> None:
        position = 0
        if self.has_quote_tags and not (self.code_depth or self.aside_depth):
            for tag in _QUOTE_TAG.finditer(text):
                self._read_words(text[position : tag.start()])
                position = tag.end()
                if not tag[1]:
                    self._note("quote")
                self.quote_depth = max(self.quote_depth + (-1 if tag[1] else 1), 0)
        self._read_words(text[position:])

    def _read_words(self, text: str) -> None:
        if not (_may_name_something(text) and self.is_own_text):
            return
        text = html.unescape(text)
        if self.href is None:
            for url in _BARE_URL.findall(text):
                self._read_link(url.rstrip(".,:;!?'*_~"))
        if self.href is None or _PROFILE.search(self.href):
            names = _MENTION.findall(_BARE_URL.sub(" ", text))
            self.features.mentions.update(fold(name.rstrip(".-")) for name in names)

    def _is_previewed(self, url: str) -> bool:
        """A quote's heading links to its topic too, but the author has not written that URL."""
        return self.aside_part == "header" or (self.aside_part == "heading" and url in self.raw)

    def _read_image(self, attributes: dict[str, str]) -> None:
        if _EMOJI_NAME.fullmatch(attributes.get("alt", "")) or "/emoji/" in attributes.get("src", ""):
            return
        self._note("image")
        if self.href and _IMAGE_FILE.search(self.href):
            # Forums wrap an image in a link to its full size.
            self.href = ""

    def _read_link(self, url: str) -> None:
        if address := parse_address(url):
            self.features.addresses.add(address)
        if address or (url.startswith("/") and not _GENERATED_PATH.match(url)):
            self.features.kinds.add("link")

    def _note(self, kind: str) -> None:
        if self.is_own_text:
            self.features.kinds.add(kind)


def _may_name_something(text: str) -> bool:
    # Python finds one character many times faster than several.
    return "@" in text or (":" in text and "://" in text)


def _read_attributes(text: str) -> dict[str, str]:
    return {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(text)}
