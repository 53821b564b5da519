"""Repairs a model's links to the posts that it was given, and removes its other links into the forum."""

import html
import re
from collections.abc import Callable, Iterable

from postsfilter import conf
from postsfilter.content import site_root

CODE_PATTERN = r"^```[^`\n]*\n(?s:.*?)^```$|`[^`\n]+`"
BARE_LABEL = "post"

_INLINE_LINK = (
    r"\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]\n]{0,100}\]){0,500})\]"
    r"\((?P<target>(?:[^()\n]|\([^()\n]{0,200}\)){0,2500})\)"
)
_DEFINITION = r"""^ {0,3}\[(?P<reference>[^\[\]\n]{1,500})\]:[ \t]*(?P<defined>\S{1,2000})(?:[ \t]+["'(].*)?$"""
_URL = r"https?://[^\s<>()\[\]`]*[\w/]"
_PATH = r"(?:/t/[\w%-]|/p/[0-9]|(?<![^\s(\[<`])t/[\w%-]+/[0-9]+/[0-9])[\w%/-]*"
_ABSOLUTE = re.compile(r"(?i)(?:https?:)?//(?:www\.)?(?P<host>[^/?#]*)(?P<path>.*)")
_QUERY_OR_FRAGMENT = re.compile("[?#]")
_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+.-]*:\S")
_TOPIC_AND_NUMBER = re.compile(r"(?:^|/)t/(?:[^/]+/)??([0-9]+)(?:/([0-9]+))?/?$")
_POST_PATH = re.compile(r"/t/[^/]+/[0-9]+/[0-9]+/?$")
# Reserved for examples (RFC 2606), so only a model that makes up a host writes one.
_MADE_UP_HOST = re.compile(r"(?:^|\.)example(?:\.com|\.net|\.org)?$")


class Citations:
    """The posts that an answer may cite. `on_invented` is called with the target of each link that is removed."""

    def __init__(self, post_urls: Iterable[str], on_invented: Callable[[str], None], source_url: str = "") -> None:
        self._on_invented = on_invented
        self._by_number = {(url.split("/")[-2], url.split("/")[-1]): url for url in post_urls}
        self._by_topic = {topic: url for (topic, _), url in self._by_number.items()}
        self._by_ending = {_path_ending(url): url for url in self._by_number.values()}
        own_urls = (source_url, conf.setting("POSTSFILTER_BASE_URL"), conf.setting("POSTSFILTER_DISCOURSE_URL"))
        self._own_hosts = {parts["host"].lower() for url in own_urls if (parts := _ABSOLUTE.match(url))}
        address = rf"{_URL}|(?<![\w/.])(?:{re.escape(site_root())}|\.{{0,2}}){_PATH}"
        # The match of a bare URL includes the brackets or backticks around it.
        links = rf"{_INLINE_LINK}|{_DEFINITION}|(?P<opening>[<`\[])?(?P<bare>{address})(?(opening)[>`\]])"
        self._outside_code = re.compile(f"{links}|{CODE_PATTERN}", re.MULTILINE)
        self._anywhere = re.compile(links, re.MULTILINE)

    def fix_links(self, text: str, skip_code: bool = True) -> str:
        return (self._outside_code if skip_code else self._anywhere).sub(self._fix_link, text)

    def is_allowed(self, target: str) -> bool:
        return self._find_post_url(target) == target or self._is_external(target)

    def _fix_link(self, match: re.Match[str]) -> str:
        raw_target = match["bare"] or match["defined"] or match["target"]
        if raw_target is None:
            return match[0]
        target = _clean_target(raw_target)
        if self._is_external(target):
            return match[0]
        url = self._find_post_url(target)
        if url is None:
            self._on_invented(target)
        if match["bare"]:
            return f"[{BARE_LABEL}]({url})" if url else "(link removed)"
        if match["defined"]:
            # Without a blank line before it, a definition is shown as text.
            return f"\n[{match['reference']}]: {url}" if url else ""
        return f"[{match['label']}]({url})" if url else self.fix_links(match["label"])

    def _is_external(self, target: str) -> bool:
        """Whether a link leaves the forum. Other sites have /t/ and /p/ paths too, so the host counts as well."""
        parts = _ABSOLUTE.match(target)
        if parts is None:
            return bool(_SCHEME.match(target))
        host, path = parts["host"].lower(), _QUERY_OR_FRAGMENT.split(parts["path"])[0]
        if host in self._own_hosts:
            return not re.search("/t/|/p/[0-9]", path)
        return not (_POST_PATH.search(path) and (_path_ending(path) in self._by_ending or _MADE_UP_HOST.search(host)))

    def _find_post_url(self, target: str) -> str | None:
        """The URL of the supplied post that a link means, whatever host and slug the model wrote."""
        path = _QUERY_OR_FRAGMENT.split(target)[0]
        numbers = _TOPIC_AND_NUMBER.search(path)
        if numbers is None:
            return self._by_ending.get(_path_ending(path))
        topic_id, post_number = numbers.groups()
        if post_number:
            return self._by_number.get((topic_id, post_number))
        return self._by_number.get((topic_id, "1")) or self._by_topic.get(topic_id)


def _clean_target(raw_target: str) -> str:
    """Strip a link's title, its escapes, and the label "post_url:" that models copy from the prompt."""
    words = html.unescape(raw_target.replace("\\", "")).strip().removeprefix("post_url:").split()
    return words[0].strip("<>") if words else ""


def _path_ending(path: str) -> str:
    """The slug, topic id and post number."""
    return "/".join(path.rstrip("/").split("/")[-3:])
