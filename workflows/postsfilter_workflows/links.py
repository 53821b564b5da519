"""Links that leave the site are absolute."""

import re
from typing import Any
from urllib.parse import urljoin

from postsfilter import conf
from postsfilter.addresses import site_root
from postsfilter.models import FIRST_LOCAL_ID, Forum
from postsfilter_workflows.errors import NodeError


def site_url(path: str) -> str:
    """The path has its prefix, so one in the setting is not repeated."""
    return urljoin(str(conf.setting("POSTSFILTER_BASE_URL")), path)


def with_absolute_links(value: Any) -> Any:
    """Every post_url in a text or a JSON value, on the source forum's address, else on this site's."""
    forum_url, root = Forum.load().url.rstrip("/"), site_root()
    post_url = re.compile(rf"(?<![^\s(<\"'])(?:{re.escape(root)})?(/t/[^/\s]+/([0-9]+))")

    def absolute(link: re.Match[str]) -> str:
        # The source forum does not have the topics that were made here.
        if forum_url and int(link[2]) < FIRST_LOCAL_ID:
            return forum_url + link[1]
        if not conf.setting("POSTSFILTER_BASE_URL"):
            raise NodeError("This holds links to posts, which need the site's address: set POSTSFILTER_BASE_URL.")
        return site_url(f"{root}/t/") + link[1].removeprefix("/t/")

    def changed(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: changed(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [changed(inner) for inner in part]
        return post_url.sub(absolute, part) if isinstance(part, str) else part

    return changed(value)
