"""Converting Markdown ("raw") to safe HTML ("cooked"), and HTML back to Markdown or plain text."""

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
from postsfilter.content.markup_limits import MAX_LINK_CHARACTERS, TooComplex

EXCERPT_CHARACTERS = 300

_CODE_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]{1,40})")
_ALLOWED_TAGS = nh3.ALLOWED_TAGS | {"tfoot"}
_TAG_START = re.compile(r"</?([A-Za-z][^\s/<>]*)")
_BLOCK_EDGE = re.compile(r"<(?=/?(?:p|div|br|hr|li|h[1-6]|pre|blockquote|t[dh]|d[dt]|aside|summary)\b)")
_PATH_IN_TAG = re.compile(r'(<(?:a|img) (?:[a-z]+="[^"]*+" )*?(?:href|src)=")(/[^"]*+)')
# Text and common tags, as the sanitiser writes them. A parser would neither move nor drop any of this text.
_SIMPLE_TAG = r"</?(?:p|br|a|em|strong|b|i|code|ul|ol|li|blockquote|h[1-6]|span|div|img|hr)(?: [a-z]+=\"[^\"<>]*+\")*>"
_SIMPLE_HTML = re.compile(rf"(?>(?:[^<&\0\ufeff]++|&(?:amp|lt|gt|quot|nbsp);|{_SIMPLE_TAG})*)")
_TAG = re.compile(r"<[^>]*+>")
# Lines that start with a letter and do not end in a space can only form paragraphs.
_PROSE = re.compile(r"(?>(?:[^\W\d_][^\n\r\0]*+(?<!\s)\n*+)+)")
_INLINE_SYNTAX = re.compile(r"[\\`*_~\[<&]")


def _filter_attribute(element: str, attribute: str, value: str) -> str | None:
    """Drop every class except a code block's language, because any other could restyle the page around a post."""
    if attribute != "class":
        return value
    language = _CODE_LANGUAGE.search(value)
    return language[0] if language else None


_SANITISER = nh3.Cleaner(
    tags=_ALLOWED_TAGS,
    attributes={**nh3.ALLOWED_ATTRIBUTES, "code": {"class"}, "pre": {"class"}},
    attribute_filter=_filter_attribute,
    link_rel="nofollow noopener noreferrer",
    url_schemes={"http", "https", "mailto"},
)
_TAG_STRIPPER = nh3.Cleaner(tags=set())


@cache
def _get_parser(is_counting: bool = False) -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return markdown_limits.count_steps(parser) if is_counting else parser


def sanitize_html(untrusted_html: str) -> str:
    """Remove unsafe tags and attributes. Raises TooComplex."""
    markup_limits.check_nesting(untrusted_html)
    return _SANITISER.clean(untrusted_html)


def cook(raw: str) -> str:
    """Render Markdown as sanitised HTML. Raises TooComplex."""
    markup_limits.check_tables(raw)
    markdown_limits.reset_budget()
    blocks = _parse(raw)
    # A link that is defined once can be used thousands of times.
    attributes = (value for block in blocks for token in block.children or () for value in token.attrs.values())
    if sum(len(str(value)) for value in attributes) > MAX_LINK_CHARACTERS:
        raise TooComplex(f"A post's links may add up to {MAX_LINK_CHARACTERS:,} characters.")
    for token in (token for block in blocks for token in (block, *(block.children or ()))):
        if token.type in ("html_block", "html_inline"):
            token.content = _TAG_START.sub(_escape_unless_allowed, token.content)
    return sanitize_html(_get_parser().renderer.render(blocks, _get_parser().options, {}))


def _parse(raw: str) -> list[Token]:
    """Parse Markdown, with a fast path for plain paragraphs. Most posts are prose, and the full parser is slow."""
    parser = _get_parser(is_counting=len(raw) > markup_limits.ALWAYS_FAST_CHARACTERS)
    if not _PROSE.fullmatch(raw):
        return parser.parse(raw)
    blocks = []
    for paragraph in filter(None, (part.strip("\n") for part in raw.split("\n\n"))):
        if _INLINE_SYNTAX.search(paragraph):
            blocks += [_html_token("<p>"), *parser.parseInline(paragraph), _html_token("</p>\n")]
        else:
            blocks.append(_html_token(f"<p>{escapeHtml(paragraph)}</p>\n"))
    return blocks


def _html_token(content: str) -> Token:
    return Token("html_block", "", 0, content=content)


def _escape_unless_allowed(tag: re.Match[str]) -> str:
    """Escape an unknown tag, so that the sanitiser does not drop the <String> from List<String>."""
    return tag[0] if tag[1].lower() in _ALLOWED_TAGS else f"&lt;{tag[0][1:]}"


def replace_paths(cooked: str, replace: Callable[[str], str]) -> str:
    """Replace each link and image URL that starts with a slash. The HTML must come from the sanitiser."""
    return _PATH_IN_TAG.sub(lambda match: match[1] + html.escape(replace(html.unescape(match[2]))), cooked)


def render_preformatted(text: str) -> str:
    return f"<pre>{html.escape(text.strip(), quote=False)}</pre>"


def plain_text(cooked: str) -> str:
    spaced = _BLOCK_EDGE.sub(" <", cooked)
    text = _TAG.sub("", spaced) if _SIMPLE_HTML.fullmatch(cooked) else _TAG_STRIPPER.clean(spaced)
    return " ".join(html.unescape(text).split())


def excerpt(cooked: str) -> str:
    """Return the start of a post as plain text, not HTML."""
    text = plain_text(cooked[:20_000])
    if len(text) <= EXCERPT_CHARACTERS:
        return text
    cut = text.rfind(" ", EXCERPT_CHARACTERS - 40, EXCERPT_CHARACTERS)
    return text[: cut if cut > 0 else EXCERPT_CHARACTERS - 1] + "…"


def to_markdown(untrusted_html: str) -> str:
    from markdownify import markdownify

    try:
        markup_limits.check_nesting(untrusted_html)
        markdown = markdownify(untrusted_html, heading_style="ATX", code_language_callback=_get_code_language)
    except (RecursionError, TooComplex):
        return untrusted_html
    return markdown.strip()


def _get_code_language(block: Any) -> str:
    classes = [*block.get("class", []), *(block.code.get("class", []) if block.code else [])]
    language = _CODE_LANGUAGE.search(" ".join(classes))
    return language[1] if language else ""
