"""The links in a model's answer. A citation becomes a working link to a supplied post, or is removed."""

import html
import re
from collections.abc import Callable, Iterable

from postsfilter import conf
from postsfilter.content import site_root

CODE = r"^```[^`\n]*\n(?s:.*?)^```$|`[^`\n]+`"
BARE_LABEL = "post"

_INLINE_LINK = (
    r"\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]\n]{0,100}\]){0,500})\]"
    r"\((?P<target>(?:[^()\n]|\([^()\n]{0,200}\)){0,2500})\)"
)
_DEFINITION = r"""^ {0,3}\[(?P<reference>[^\[\]\n]{1,500})\]:[ \t]*(?P<defined>\S{1,2000})(?:[ \t]+["'(].*)?$"""
_URL = r"https?://[^\s<>()\[\]`]*[\w/]"
_PATH = r"(?:/t/[\w%-]|/p/[0-9]|(?<![^\s(\[<`])t/[\w%-]+/[0-9]+/[0-9])[\w%/-]*"
_ABSOLUTE = re.compile(r"(?i)(?:https?:)?//(?:www\.)?(?P<host>[^/?#]*)(?P<path>.*)")
_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+.-]*:\S")
_TOPIC_AND_NUMBER = re.compile(r"(?:^|/)t/(?:[^/]+/)??([0-9]+)(?:/([0-9]+))?/?$")
_POST_URL_SHAPE = re.compile(r"/t/[^/]+/[0-9]+/[0-9]+/?$")
# Reserved for examples (RFC 2606), so only a model that makes up a host writes one.
_MADE_UP_HOST = re.compile(r"(?:^|\.)example(?:\.com|\.net|\.org)?$")


class Citations:
    def __init__(self, post_urls: Iterable[str], on_invented: Callable[[str], None], source_url: str = "") -> None:
        self._on_invented = on_invented
        self._by_number = {(url.split("/")[-2], url.split("/")[-1]): url for url in post_urls}
        self._by_topic = {topic: url for (topic, _), url in self._by_number.items()}
        self._by_ending = {_ending(url): url for url in self._by_number.values()}
        own_urls = (source_url, conf.setting("POSTSFILTER_BASE_URL"), conf.setting("POSTSFILTER_DISCOURSE_URL"))
        self._own_hosts = {parts["host"].lower() for url in own_urls if (parts := _ABSOLUTE.match(url))}
        address = rf"{_URL}|(?<![\w/.])(?:{re.escape(site_root())}|\.{{0,2}}){_PATH}"
        # A bare address takes with it the brackets or backticks around it.
        links = rf"{_INLINE_LINK}|{_DEFINITION}|(?P<opening>[<`\[])?(?P<bare>{address})(?(opening)[>`\]])"
        self._outside_code = re.compile(f"{links}|{CODE}", re.MULTILINE)
        self._anywhere = re.compile(links, re.MULTILINE)

    def mended(self, text: str, spare_code: bool = True) -> str:
        return (self._outside_code if spare_code else self._anywhere).sub(self._mended_link, text)

    def is_sound(self, target: str) -> bool:
        return self._supplied(target) == target or self._is_outside(target)

    def _mended_link(self, found: re.Match[str]) -> str:
        written = found["bare"] or found["defined"] or found["target"]
        if written is None:
            return found[0]
        target = _destination(written)
        if self._is_outside(target):
            return found[0]
        url = self._supplied(target)
        if url is None:
            self._on_invented(target)
        if found["bare"]:
            return f"[{BARE_LABEL}]({url})" if url else "(link removed)"
        if found["defined"]:
            # Without a blank line before it, a definition is shown as text.
            return f"\n[{found['reference']}]: {url}" if url else ""
        return f"[{found['label']}]({url})" if url else self.mended(found["label"])

    def _is_outside(self, target: str) -> bool:
        """Other sites have /t/ and /p/ in their addresses too, so the path alone makes no citation."""
        parts = _ABSOLUTE.match(target)
        if parts is None:
            return bool(_SCHEME.match(target))
        host, path = parts["host"].lower(), _without_query(parts["path"])
        if host in self._own_hosts:
            return not re.search("/t/|/p/[0-9]", path)
        return not (_POST_URL_SHAPE.search(path) and (_ending(path) in self._by_ending or _MADE_UP_HOST.search(host)))

    def _supplied(self, target: str) -> str | None:
        """Our address of that post, whatever host and slug the model wrote."""
        path = _without_query(target)
        place = _TOPIC_AND_NUMBER.search(path)
        if place is None:
            return self._by_ending.get(_ending(path))
        return self._by_number.get((place[1], place[2] or "1")) or (None if place[2] else self._by_topic.get(place[1]))


def _destination(written: str) -> str:
    """Without a title, escapes, or the "post_url:" that stands before each address in the prompt."""
    words = html.unescape(written.replace("\\", "")).strip().removeprefix("post_url:").split()
    return words[0].strip("<>") if words else ""


def _without_query(target: str) -> str:
    return re.split("[?#]", target)[0]


def _ending(path: str) -> str:
    """The slug, topic id and post number."""
    return "/".join(path.rstrip("/").split("/")[-3:])
