"""Escaping text for Markdown, so that it stays plain text on this site, in e-mail and on Discourse.

To escape only part of a text, we pass a "masked copy" beside it, in which that part's punctuation is `_MASK`.
"""

import re
import string

import regex
from markdown_it import MarkdownIt

from postsfilter_workflows.errors import NodeError

_MAX_CHARACTERS = 2_000_000
_MASK = "\ue002"  # A private-use character.
_MASKING = str.maketrans(dict.fromkeys(f"{string.punctuation}\n\r", _MASK))
_ZERO_WIDTH_SPACE = "\u200b"

_SYNTAX = regex.compile(
    r"""
    # Discourse looks for mentions, hashtags and emoji after it has undone the escapes, so these are split.
      (?P<split> (?<![[:alnum:]])@ | (?<![A-Za-z0-9])\#(?=[\w:-]) | (?<![0-9]):(?=[\w+-]{1,60}:) )
    | [\\`*\[\]<>\#|~&\n\r]
    | _(?<![[:alnum:]]_) | _(?![[:alnum:]])
    # The addresses that Discourse turns into previews: one that starts a line, and one with a path.
    | (?: :(?=//) | /(?<!:/)(?=/) | \.(?<=[\w-]\.)(?=\p{L}{2}) )
      (?: (?<=(?:^|\n)\s{0,20}(?:\w{0,20}:?//)?[\w.-]{0,300}.) | (?=/{0,2}[^\s/\]]{1,300}(?:/|\?[^\s\]])) )
    # Lists, rules and underlined headings, at the start of a line or after another list's marker.
    | (?: [-+=](?<![0-9].)(?=[-+=:\s]|$) | [.)](?<=[0-9].)(?=\s|$) ) (?<=(?:^|\n)[^\p{L}\n]{1,20})
    # What would make an image or a link of the brackets beside it.
    | !(?=\[|\Z) | (?P<after_bracket> [(:](?<=(?:^|\]).) )
    """,
    regex.VERBOSE,
)
# In HTML, a quote could also end an attribute.
_SYNTAX_IN_HTML = regex.compile(f"{_SYNTAX.pattern} | [\"']", _SYNTAX.flags)
_HTML_BLOCK = re.compile(r"^[ \t>*+-]*<(?:/?[A-Za-z][\w-]*(?:[\s/>]|$)|!)", re.MULTILINE)
_CODE_OR_ESCAPE = re.compile(
    rf"(?<!`)(?P<ticks>`++).{{1,2000}}?(?<!`)(?P=ticks)(?!`)|\\(?P<char>[{re.escape(string.punctuation)}])"
    r"|&#(?P<number>3[3-9]|[4-9][0-9]|1[01][0-9]|12[0-6]);"
)


def escape_markdown(text: str, in_html: bool = False, before: str = "", after: str = "") -> str:
    """Escape the whole text, and put it on one line. With `in_html`, the result is also safe in a block of HTML.

    `before` and `after` are the Markdown on each side. Where they are known, fewer characters need an escape.
    """
    line, masked = flatten_and_mask(text)
    escaped = escape_masked(before + line + after, before + masked + after, in_html)
    return escaped[len(before) : len(escaped) - len(after)]


def escape_masked(text: str, masked: str, in_html: bool = False) -> str:
    """Escape only those characters of the text that are masked in its copy."""
    if text == masked:
        return text

    def escape(match: regex.Match[str]) -> str:
        char, position = match[0], match.start()
        follows_escaped_bracket = match["after_bracket"] and position and masked[position - 1] == _MASK
        if masked[position] != _MASK or follows_escaped_bracket:
            return char
        if char.isspace():
            return " "
        # A backslash does nothing in a block of HTML.
        in_markdown = char if char == "@" else f"\\{char}"
        escaped = f"&#{ord(char)};" if in_html else in_markdown
        return escaped + _ZERO_WIDTH_SPACE if match["split"] else escaped

    return (_SYNTAX_IN_HTML if in_html else _SYNTAX).sub(escape, text)


def unescape_markdown(markdown: str) -> str:
    """Undo the escapes, for someone who reads the Markdown source. Code is left alone, as it has no escapes."""

    def unescape(match: re.Match[str]) -> str:
        return chr(int(match["number"])) if match["number"] else match["char"] or match[0]

    blocks = MarkdownIt("commonmark").disable("inline").parse(markdown)
    code = {line for block in blocks if block.tag == "code" and block.map for line in range(*block.map)}
    lines = enumerate(re.split(r"\r\n?|\n", markdown))
    return "\n".join(line if number in code else _CODE_OR_ESCAPE.sub(unescape, line) for number, line in lines)


def mask(text: str) -> str:
    return text.translate(_MASKING)


def flatten_and_mask(text: str) -> tuple[str, str]:
    """Return the text on one line, and a copy of that with all punctuation masked."""
    _check_length(text)
    line = " ".join(text.split())
    return line, mask(line)


def is_masked_copy(masked: str, text: str) -> bool:
    """Whether `masked` equals the text, apart from its masked characters."""
    if text == masked:
        return True
    _check_length(text)
    return len(text) == len(masked) and all(copy in (char, _MASK) for char, copy in zip(text, masked, strict=True))


def has_syntax(text: str) -> bool:
    return bool(_SYNTAX.search(text))


def has_html_block(markdown: str) -> bool:
    return bool(_HTML_BLOCK.search(markdown))


def _check_length(text: str) -> None:
    if len(text) > _MAX_CHARACTERS:
        raise NodeError(f"A value may have {_MAX_CHARACTERS:,} characters, unless it is written as markdown(value).")
