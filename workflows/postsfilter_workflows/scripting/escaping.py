"""Writing a text into Markdown so that it stays text, on this site, in e-mail and on Discourse."""

import re
import string

import regex
from markdown_it import MarkdownIt

from postsfilter_workflows.errors import NodeError

MAX_ESCAPED_CHARACTERS = 2_000_000

# A private-use character, which stands for each character of a text that could be markup.
_MASK = "\ue002"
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
# There, a quote could end an attribute.
_SYNTAX_IN_HTML = regex.compile(f"{_SYNTAX.pattern} | [\"']", _SYNTAX.flags)
_HTML_BLOCK = re.compile(r"^[ \t>*+-]*<(?:/?[A-Za-z][\w-]*(?:[\s/>]|$)|!)", re.MULTILINE)
_CODE_OR_ESCAPE = re.compile(
    rf"(?<!`)(?P<ticks>`++).{{1,2000}}?(?<!`)(?P=ticks)(?!`)|\\(?P<char>[{re.escape(string.punctuation)}])"
    r"|&#(?P<number>3[3-9]|[4-9][0-9]|1[01][0-9]|12[0-6]);"
)


def escape_markdown(text: str, in_html: bool = False, before: str = "", after: str = "") -> str:
    """The whole text, on one line. With `in_html` it may also stand in a block of HTML.

    `before` and `after` are the Markdown on each side. Where they are known, fewer characters need an escape.
    """
    line, masked = wholly_masked(text)
    escaped = escape_masked(before + line + after, before + masked + after, in_html)
    return escaped[len(before) : len(escaped) - len(after)]


def escape_masked(text: str, masked: str, in_html: bool = False) -> str:
    """Only the characters that are masked in `masked`, a copy of the text."""
    if text == masked:
        return text

    def escaped(found: regex.Match[str]) -> str:
        char, place = found[0], found.start()
        follows_escaped_bracket = found["after_bracket"] and place and masked[place - 1] == _MASK
        if masked[place] != _MASK or follows_escaped_bracket:
            return char
        if char.isspace():
            return " "
        # A backslash does nothing in a block of HTML.
        written = f"&#{ord(char)};" if in_html else char if char == "@" else f"\\{char}"
        return written + _ZERO_WIDTH_SPACE if found["split"] else written

    return (_SYNTAX_IN_HTML if in_html else _SYNTAX).sub(escaped, text)


def without_escapes(markdown: str) -> str:
    """For someone who reads the Markdown itself. In code, a backslash is no escape."""

    def unescaped(found: re.Match[str]) -> str:
        return chr(int(found["number"])) if found["number"] else found["char"] or found[0]

    blocks = MarkdownIt("commonmark").disable("inline").parse(markdown)
    code = {line for block in blocks if block.tag == "code" and block.map for line in range(*block.map)}
    lines = enumerate(re.split(r"\r\n?|\n", markdown))
    return "\n".join(line if number in code else _CODE_OR_ESCAPE.sub(unescaped, line) for number, line in lines)


def mask(text: str) -> str:
    return text.translate(_MASKING)


def wholly_masked(text: str) -> tuple[str, str]:
    """The text on one line, and its masked copy."""
    _check_length(text)
    line = " ".join(text.split())
    return line, mask(line)


def is_masked_copy(masked: str, text: str) -> bool:
    """Whether the two differ only in what is masked."""
    if text == masked:
        return True
    _check_length(text)
    return len(text) == len(masked) and all(copy in (char, _MASK) for char, copy in zip(text, masked, strict=True))


def has_syntax(text: str) -> bool:
    return bool(_SYNTAX.search(text))


def has_html_block(markdown: str) -> bool:
    return bool(_HTML_BLOCK.search(markdown))


def _check_length(text: str) -> None:
    if len(text) > MAX_ESCAPED_CHARACTERS:
        raise NodeError(
            f"A value may have {MAX_ESCAPED_CHARACTERS:,} characters, unless it is written as markdown(value)."
        )
