"""Links that leave the site are absolute."""

import re
from typing import Any

from postsfilter import conf
from postsfilter.models import FIRST_LOCAL_ID, Forum
from postsfilter_workflows.errors import NodeError

_POST_URL = re.compile(r"(?<![^\s(<\"'])/t/[^/\s]+/([0-9]+)")


def site_url(path: str) -> str:
    return str(conf.setting("POSTSFILTER_BASE_URL")).rstrip("/") + path


def with_absolute_links(value: Any, forum_url: str | None = None) -> Any:
    """Every post_url in a text or a JSON value, on the source forum's address, else on this site's."""
    forum_url = (Forum.load().url if forum_url is None else forum_url).rstrip("/")

    def absolute(link: re.Match[str]) -> str:
        # The source forum does not have the topics that were made here.
        base = forum_url if forum_url and int(link[1]) < FIRST_LOCAL_ID else site_url("")
        if not base:
            raise NodeError("This holds links to posts, which need the site's address: set POSTSFILTER_BASE_URL.")
        return base + link[0]

    if isinstance(value, dict):
        return {key: with_absolute_links(inner, forum_url) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_absolute_links(inner, forum_url) for inner in value]
    return _POST_URL.sub(absolute, value) if isinstance(value, str) else value
