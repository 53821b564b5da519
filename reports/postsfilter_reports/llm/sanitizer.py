"""A model's output, made safe to publish."""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any

from postsfilter.content import cook
from postsfilter_reports.llm.citations import BARE_LABEL, CODE, Citations

_CODE = re.compile(f"({CODE})", re.MULTILINE)
_HREF = re.compile(r'<a href="([^"]*)"')
_SOLE_CITATION = re.compile(rf"\[{BARE_LABEL}\]\((\S+)\)")
_MENTION = re.compile(r"(https?://[^\s<>]+)|(?<![^\W_])(?:@|&commat;|&#0*64;|&#x0*40;)(?=[\w&])", re.IGNORECASE)


def sanitize(text: str, post_urls: Iterable[str], on_invented: Callable[[str], None], source_url: str = "") -> str:
    """No HTML, image or mention, and no link into the forum but to a supplied post. `source_url` is the forum's."""
    citations = Citations(post_urls, on_invented, source_url)
    linked = citations.mended(text)
    # Code is shown as it is written, so it is spared, unless what looked like code was not.
    spared = "".join(part if number % 2 else _inert(part) for number, part in enumerate(_CODE.split(linked)))
    cooked = cook(spared)
    if "<img" in cooked or not all(citations.is_sound(html.unescape(href)) for href in _HREF.findall(cooked)):
        return _inert(citations.mended(linked, spare_code=False))
    return spared


def sanitize_json(value: Any, check: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {sanitize_json(key, check): sanitize_json(inner, check) for key, inner in value.items()}
    if isinstance(value, list):
        return [sanitize_json(inner, check) for inner in value]
    if not isinstance(value, str):
        return value
    text = check(value)
    # A field that holds only a post's address is data, and stays an address.
    citation = _SOLE_CITATION.fullmatch(text)
    return citation[1] if citation and not value.startswith("[") else text


def _inert(text: str) -> str:
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    text = re.sub(r"(?i)\[(?=/?img)", r"\\[", re.sub(r"!+(?=\[)", "", text))
    # Discourse turns an address on a line of its own into a preview or an image.
    text = re.sub(r"(?m)^[ \t]*(https?://[^\s<>]+)[ \t]*$", r"<\1>", text)
    return _MENTION.sub(lambda found: found[1] or "@\u200b", text)
