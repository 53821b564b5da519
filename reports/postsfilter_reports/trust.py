"""A model's output, made safe to publish."""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any

from postsfilter import markup
from postsfilter.addresses import site_root

_LINK = re.compile(r"\[(?P<label>[^\[\]\n]{0,500})\]\(\s*(?P<target>[^\s()]{1,2000})[^)\n]{0,500}\)")
_BARE_ADDRESS = re.compile(r"(?:https?://[^\s/()<>\[\]]+(?:/[\w-]+)?|(?<![\w/]))/[tp]/[\w%/-]+")
_TO_A_POST = re.compile(r"(?:https?://[^/]+(?:/[\w-]+)?)?/[tp]/")
_TOPIC_AND_NUMBER = re.compile(r"/t/(?:[^/]+/)??([0-9]+)(?:/([0-9]+))?/?(?:[?#].*)?$")
_CODE = re.compile(r"(^```[^`\n]*\n.*?^```$|`[^`\n]+`)", re.MULTILINE | re.DOTALL)
_MENTION = re.compile(r"(https?://[^\s<>]+)|(?<![^\W_])(?:@|&commat;|&#0*64;|&#x0*40;)(?=[\w&])", re.IGNORECASE)


def checked(text: str, post_urls: Iterable[str], on_invented: Callable[[str], None]) -> str:
    """No HTML, image or mention, and no link to a post that was not supplied."""
    linked = _with_supplied_links(text, post_urls, on_invented)
    # Code is shown as it is written, so it is spared, unless what looked like code was not.
    spared = "".join(part if number % 2 else _inert(part) for number, part in enumerate(_CODE.split(linked)))
    return _inert(linked) if "<img" in markup.cook(spared) else spared


def checked_json(value: Any, check: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {check(key): checked_json(inner, check) for key, inner in value.items()}
    if isinstance(value, list):
        return [checked_json(inner, check) for inner in value]
    return check(value) if isinstance(value, str) else value


def _with_supplied_links(text: str, post_urls: Iterable[str], on_invented: Callable[[str], None]) -> str:
    supplied = {(url.split("/")[-2], url.split("/")[-1]): url for url in post_urls}
    of_topic = {topic: url for (topic, _), url in supplied.items()}
    root = site_root()

    def own_address(written: str) -> str | None:
        """Ours for that post, whatever host and slug the model wrote."""
        place = _TOPIC_AND_NUMBER.search(written)
        url = place and (supplied.get((place[1], place[2] or "1")) or (None if place[2] else of_topic.get(place[1])))
        if not url:
            on_invented(written)
        return url

    def link(found: re.Match[str]) -> str:
        target = html.unescape(found["target"].replace("\\", "").strip("<>"))
        if not _TO_A_POST.match(target.replace(f"{root}/", "/", 1)):
            return found[0]
        url = own_address(target)
        return f"[{found['label']}]({url})" if url else found["label"]

    unprefixed = _LINK.sub(link, text).replace(f"{root}/t/", "/t/")
    return _BARE_ADDRESS.sub(lambda found: own_address(found[0]) or "(link removed)", unprefixed)


def _inert(text: str) -> str:
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    text = re.sub(r"(?i)\[(?=/?img)", r"\\[", re.sub(r"!+(?=\[)", "", text))
    # Discourse turns an address on a line of its own into a preview or an image.
    text = re.sub(r"(?m)^[ \t]*(https?://[^\s<>]+)[ \t]*$", r"<\1>", text)
    return _MENTION.sub(lambda found: found[1] or "@\u200b", text)
