"""Markdown to safe HTML, and HTML back to Markdown or plain text."""

import html
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token

from postsfilter.content import markdown_limits, markup_limits

EXCERPT_CHARACTERS = 300
_TOO_SHORT_TO_BE_SLOW = 2_000

_CODE_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]{1,40})")
_TAGS = nh3.ALLOWED_TAGS | {"tfoot"}
_TAG_START = re.compile(r"</?([A-Za-z][^\s/<>]*)")
_BLOCK_EDGE = re.compile(r"<(?=/?(?:p|div|br|hr|li|h[1-6]|pre|blockquote|t[dh]|d[dt]|aside|summary)\b)")
_PATH_IN_TAG = re.compile(r'(<(?:a|img) (?:[a-z]+="[^"]*+" )*?(?:href|src)=")(/[^"]*+)')
# Lines that start with a letter and end in no space can only make paragraphs.
_PROSE = re.compile(r"(?:[^\W\d_][^\n\r\0]*+(?<!\s)\n*+)++")
_INLINE_SYNTAX = re.compile(r"[\\`*_~\[<&]")


def _keep_attribute(element: str, attribute: str, value: str) -> str | None:
    """Of classes, only a code block's language stays: any other could restyle the page around a post."""
    if attribute != "class":
        return value
    language = _CODE_LANGUAGE.search(value)
    return language[0] if language else None


_SANITISER = nh3.Cleaner(
    tags=_TAGS,
    attributes={**nh3.ALLOWED_ATTRIBUTES, "code": {"class"}, "pre": {"class"}},
    attribute_filter=_keep_attribute,
    link_rel="nofollow noopener noreferrer",
    url_schemes={"http", "https", "mailto"},
)
_TAG_STRIPPER = nh3.Cleaner(tags=set())


@cache
def _markdown(is_counting: bool = False) -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return markdown_limits.count_steps(parser) if is_counting else parser


def sanitize_html(untrusted_html: str) -> str:
    """This and `cook` raise `TooComplex`."""
    markup_limits.check_nesting(untrusted_html)
    return _SANITISER.clean(untrusted_html)


def cook(raw: str) -> str:
    markup_limits.check_tables(raw)
    with markdown_limits.step_budget():
        blocks = _parse(raw)
    # A link that is defined once can be used thousands of times.
    attributes = (value for block in blocks for token in block.children or () for value in token.attrs.values())
    if sum(len(str(value)) for value in attributes) > markup_limits.MAX_LINK_CHARACTERS:
        raise markup_limits.TooComplex(
            f"A post's links may add up to {markup_limits.MAX_LINK_CHARACTERS:,} characters."
        )
    for token in (token for block in blocks for token in (block, *(block.children or ()))):
        if token.type in ("html_block", "html_inline"):
            token.content = _TAG_START.sub(_escape_unless_allowed, token.content)
    return sanitize_html(_markdown().renderer.render(blocks, _markdown().options, {}))


def _parse(raw: str) -> list[Token]:
    """Most posts are prose, which needs little or none of the slow parser."""
    parser = _markdown(is_counting=len(raw) > _TOO_SHORT_TO_BE_SLOW)
    if not _PROSE.fullmatch(raw):
        return parser.parse(raw)
    blocks = []
    for paragraph in filter(None, (part.strip("\n") for part in raw.split("\n\n"))):
        if _INLINE_SYNTAX.search(paragraph):
            blocks += [_verbatim("<p>"), *parser.parseInline(paragraph), _verbatim("</p>\n")]
        else:
            blocks.append(_verbatim(f"<p>{escapeHtml(paragraph)}</p>\n"))
    return blocks


def _verbatim(content: str) -> Token:
    return Token("html_block", "", 0, content=content)


def _escape_unless_allowed(tag: re.Match[str]) -> str:
    """The sanitiser would drop the String of List<String>."""
    return tag[0] if tag[1].lower() in _TAGS else f"&lt;{tag[0][1:]}"


def replace_paths(cooked: str, replace: Callable[[str], str]) -> str:
    """Change each link and image address that starts with a slash, in HTML that the sanitiser has written."""
    return _PATH_IN_TAG.sub(lambda found: found[1] + html.escape(replace(html.unescape(found[2]))), cooked)


def as_preformatted(text: str) -> str:
    return f"<pre>{html.escape(text.strip(), quote=False)}</pre>"


def plain_text(cooked: str) -> str:
    return " ".join(html.unescape(_TAG_STRIPPER.clean(_BLOCK_EDGE.sub(" <", cooked))).split())


def excerpt(cooked: str) -> str:
    """The start of a post as plain text, not HTML."""
    text = plain_text(cooked[:20_000])
    if len(text) <= EXCERPT_CHARACTERS:
        return text
    cut = text.rfind(" ", EXCERPT_CHARACTERS - 40, EXCERPT_CHARACTERS)
    return text[: cut if cut > 0 else EXCERPT_CHARACTERS - 1] + "…"


def to_markdown(untrusted_html: str) -> str:
    from markdownify import markdownify

    try:
        markup_limits.check_nesting(untrusted_html)
        markdown = markdownify(untrusted_html, heading_style="ATX", code_language_callback=_language_of)
    except (RecursionError, markup_limits.TooComplex):
        return untrusted_html
    return markdown.strip()


def _language_of(block: Any) -> str:
    classes = [*block.get("class", []), *(block.code.get("class", []) if block.code else [])]
    language = _CODE_LANGUAGE.search(" ".join(classes))
    return language[1] if language else ""
