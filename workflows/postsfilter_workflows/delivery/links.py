"""Making links absolute, in text that is sent out of the site."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urljoin

from django.urls import NoReverseMatch

from postsfilter import conf
from postsfilter.content import is_own_page, reverse_path
from postsfilter.language import MAX_INTEGER
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post, Topic
from postsfilter.results import PostLinks
from postsfilter_workflows.errors import NodeError

_UPLOAD = re.compile(r"\bupload://(?=[A-Za-z0-9])")
_MARKDOWN_PATH = re.compile(r"(\](?:\( ?|: )<?)(/[^\s<>()]*)")
_NO_BASE_URL = "Links to this site's pages will not work in the e-mail: set POSTSFILTER_BASE_URL."
_NO_SOURCE_URL = (
    "Links to the source forum's uploads and pages will not work in the e-mail, because its address is not known:"
    " set POSTSFILTER_DISCOURSE_URL."
)


def site_url(path: str) -> str:
    """The absolute URL of a path on this site. The path includes the script prefix, so the setting's is ignored."""
    return urljoin(str(conf.setting("POSTSFILTER_BASE_URL")), path)


def page_url(name: str, *args: Any) -> str | None:
    """The URL of one of this app's pages. None if the project does not serve them."""
    try:
        return site_url(reverse_path(f"postsfilter_workflows:{name}", *args))
    except NoReverseMatch:
        return None


def lacks_base_url() -> bool:
    """Whether there are, or will be, posts that no absolute link can be made for."""
    if conf.setting("POSTSFILTER_BASE_URL"):
        return False
    return not Forum.load().url or Topic.objects.filter(pk__gte=FIRST_LOCAL_ID, deleted=False).exists()


def with_absolute_links(value: Any) -> Any:
    """Make each link to a post, and each Markdown link to a search, absolute throughout a text or JSON value."""
    links = PostLinks(Forum.load())
    post_url = re.compile(
        rf"(?<![^\s(<\"'])(?:{re.escape(links.root)})?(/t/[^/\s]+/([0-9]{{1,19}})(?:/([0-9]{{1,19}}))?)"
    )
    search_link = re.compile(rf"\[([^\[\]\n]*+)\]\(({re.escape(links.root)}/\?q=[^\s()]*+)\)")

    @cache
    def local_numbers(topic_id: int) -> set[int]:
        local = Post.objects.filter(topic_id=min(topic_id, MAX_INTEGER), pk__gte=FIRST_LOCAL_ID)
        return set(local.values_list("number", flat=True))

    def absolute(link: re.Match[str]) -> str:
        topic_id, number = int(link[2]), int(link[3] or 1)
        # Without this site's address, a reply that was written here links to its topic on the source forum.
        is_local_reply = bool(links.site_origin) and number > 1 and number in local_numbers(topic_id)
        if url := links.absolute_url(link[1], topic_id >= FIRST_LOCAL_ID or is_local_reply):
            return url
        raise NodeError("This holds links to posts, which need the site's address: set POSTSFILTER_BASE_URL.")

    def absolute_search(link: re.Match[str]) -> str:
        # Only this site has the explorer. Without its address, keep the link's text and drop the link.
        return f"[{link[1]}]({links.site_origin}{link[2]})" if links.site_origin else link[1]

    def rewrite(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: rewrite(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [rewrite(inner) for inner in part]
        return search_link.sub(absolute_search, post_url.sub(absolute, part)) if isinstance(part, str) else part

    return rewrite(value)


class MailLinks:
    """Gives a host to every link in an e-mail, which has no base URL: uploads and other paths as well as posts."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._source_url = (Forum.load().url or str(conf.setting("POSTSFILTER_DISCOURSE_URL"))).rstrip("/")

    def in_markdown(self, text: str) -> str:
        text = _UPLOAD.sub(self._short_upload_url, with_absolute_links(text))
        return _MARKDOWN_PATH.sub(lambda link: link[1] + self.absolute(link[2]), text)

    def absolute(self, path: str) -> str:
        if path.startswith("//"):
            return f"https:{path}"
        is_ours = is_own_page(path)
        base_url = str(conf.setting("POSTSFILTER_BASE_URL")) if is_ours else self._source_url
        if not base_url:
            self._warn(_NO_BASE_URL if is_ours else _NO_SOURCE_URL)
        return urljoin(base_url, "/").rstrip("/") + path

    def _short_upload_url(self, scheme: re.Match[str]) -> str:
        if not self._source_url:
            self._warn(_NO_SOURCE_URL)
            return scheme[0]
        # Discourse serves upload://NAME at this route, or redirects from it to where the file is stored.
        return f"{self._source_url}/uploads/short-url/"
