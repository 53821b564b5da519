"""Makes a model's output safe to publish."""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any

from postsfilter.content import cook
from postsfilter_reports.llm.citations import BARE_LABEL, CODE_PATTERN, Citations

_CODE = re.compile(f"({CODE_PATTERN})", re.MULTILINE)
_HREF = re.compile(r'<a href="([^"]*)"')
_SOLE_CITATION = re.compile(rf"\[{BARE_LABEL}\]\((\S+)\)")
_MENTION = re.compile(r"(https?://[^\s<>]+)|(?<![^\W_])(?:@|&commat;|&#0*64;|&#x0*40;)(?=[\w&])", re.IGNORECASE)


def sanitize(text: str, post_urls: Iterable[str], on_invented: Callable[[str], None], source_url: str = "") -> str:
    """Disable HTML, images and mentions, and remove links into the forum (at `source_url` too) except `post_urls`."""
    citations = Citations(post_urls, on_invented, source_url)
    linked = citations.fix_links(text)
    # Code, at the odd indexes, is displayed literally and can stay. Rendering shows whether it really was code.
    result = "".join(part if index % 2 else _neutralize(part) for index, part in enumerate(_CODE.split(linked)))
    cooked = cook(result)
    if "<img" in cooked or not all(citations.is_allowed(html.unescape(href)) for href in _HREF.findall(cooked)):
        return _neutralize(citations.fix_links(linked, skip_code=False))
    return result


def sanitize_json(value: Any, sanitize_text: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {sanitize_json(key, sanitize_text): sanitize_json(inner, sanitize_text) for key, inner in value.items()}
    if isinstance(value, list):
        return [sanitize_json(inner, sanitize_text) for inner in value]
    if not isinstance(value, str):
        return value
    text = sanitize_text(value)
    # A field that holds only a post's URL stays a URL, and does not become a Markdown link.
    citation = _SOLE_CITATION.fullmatch(text)
    return citation[1] if citation and not value.startswith("[") else text


def _neutralize(text: str) -> str:
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    text = re.sub(r"(?i)\[(?=/?img)", r"\\[", re.sub(r"!+(?=\[)", "", text))
    # Discourse turns a URL on a line of its own into a preview or an image.
    text = re.sub(r"(?m)^[ \t]*(https?://[^\s<>]+)[ \t]*$", r"<\1>", text)
    return _MENTION.sub(lambda match: match[1] or "@\u200b", text)
