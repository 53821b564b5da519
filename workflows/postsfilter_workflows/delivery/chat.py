"""Sending one message to a chat service through Apprise, in a form that can ping nobody."""

import logging
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlsplit

import nh3

from postsfilter_workflows.errors import NodeError, TemporaryError

_ZERO_WIDTH_SPACE = "\u200b"
# @room and @everyone; Slack's <!here>, Discord's <@1> and Teams' <at>; and an entity that may be decoded again.
_PING = re.compile(r"@|&lt;|&amp;(?=#|\w+;)")
_TAG = re.compile(r"(<[^>]*>)")
_LINK = re.compile(r'<a href="([^"]*)">(.*?)</a>', re.DOTALL)
# On Matrix, a link to a person is a mention.
_MENTION_HOSTS = ("matrix.to",)
_TAGS = {"a", "p", "br", "strong", "em", "s", "code", "pre", "blockquote", "ul", "ol", "li", "h1", "h2", "h3", "h4"}

# Its records can quote a service's URL, which is the secret. A failure is reported by the node instead.
logging.getLogger("apprise").propagate = False


def _keep_safe_link(element: str, attribute: str, value: str) -> str | None:
    try:
        host = urlsplit(value).hostname
    except ValueError:
        return None
    return quote(value, safe="%/:?&=#+,;~") if host and host.rstrip(".") not in _MENTION_HOSTS else None


_CLEANER = nh3.Cleaner(
    tags=_TAGS | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "*": set()},
    attribute_filter=_keep_safe_link,
    url_schemes={"http", "https"},
    link_rel=None,
)


def without_pings(cooked: str) -> str:
    """This works on sanitised HTML, in which every escape has been undone and so can hide nothing."""
    pieces = _TAG.split(_CLEANER.clean(cooked))
    return "".join(
        piece if index % 2 else _PING.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", piece) for index, piece in enumerate(pieces)
    )


def open_service(url: str) -> Any:
    # It takes a second to load its services.
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(app_id="PostsFilter", app_desc="PostsFilter", image_url_mask="", image_url_logo="")
    service = Apprise.instantiate(url, asset=asset) if len(url.split()) == 1 else None
    if service is None:
        raise NodeError("The secret is not one address that Apprise knows, such as slack://TOKEN_A/TOKEN_B/TOKEN_C.")
    return service


def send(service: Any, cooked: str, pictures: Sequence[bytes], seconds: float) -> None:
    from apprise import Apprise, OverflowMode
    from apprise.attachment.memory import AttachMemory
    from apprise.conversion import convert_between

    # Left to choose, Apprise sends some services plain text, from which it drops the links.
    formats = service.notify_format if isinstance(service.notify_format, tuple) else (service.notify_format,)
    body_format = next((each for each in ("html", "markdown") if each in formats), "text")
    if body_format == "text":
        cooked = _LINK.sub(lambda link: link[2] if link[1] == link[2] else f"{link[2]} ({link[1]})", cooked)
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.SPLIT
    files = [AttachMemory(png, "chart.png", "image/png") for png in pictures]
    result = Apprise(service).notify(
        convert_between("html", body_format, cooked), body_format=body_format, attach=files or None, timeout=seconds
    )
    if not result:
        reasons = [entry.message for entry in result.logs()]
        raise TemporaryError(f"{service.service_name} did not take the message. {' '.join(reasons)[:300]}".strip())
