"""Building the URLs of posts, and rewriting the links inside them."""

import re
from urllib.parse import urljoin

from postsfilter import conf
from postsfilter.content import markup
from postsfilter.content.links import site_root
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post

# An archive may give any text as its forum's URL, so that is used only if it matches this.
_HTTP_URL = re.compile(r"(https?://[^\s/?#]+)([^\s?#]*?)/*", re.IGNORECASE)


class PostLinks:
    """Links to this site and to the source forum. `default_base_url` is used if POSTSFILTER_BASE_URL is not set."""

    def __init__(self, forum: Forum, default_base_url: str = "") -> None:
        self.root = site_root()
        source = _HTTP_URL.fullmatch(forum.url)
        self._source_origin, self._source_root = source.groups() if source else ("", "")
        self.source_url = self._source_origin + self._source_root
        base_url = str(conf.setting("POSTSFILTER_BASE_URL")) or default_base_url
        # Drop any path in the setting, because `root` already has the whole prefix.
        self.site_origin = urljoin(base_url, "/").rstrip("/")

    def absolute_url(self, forum_path: str, is_local: bool) -> str | None:
        """Return a URL on the source forum, or on this site for a post written here. None if no base URL is known."""
        if self.source_url and not is_local:
            return self.source_url + forum_path
        return self.site_origin + self.root + forum_path if self.site_origin else None

    def rewrite_cooked(self, post: Post) -> str:
        """Point a post's links to topics at this site, and an imported post's other paths at the source forum."""
        is_from_source = bool(self.source_url) and post.pk < FIRST_LOCAL_ID
        if not (self.root or is_from_source):
            return post.cooked

        def rewrite(path: str) -> str:
            if path.startswith("//"):
                return path
            forum_path = path.removeprefix(self._source_root) if is_from_source else path
            if forum_path.startswith("/t/"):
                return self.root + forum_path
            is_ours = path.startswith(f"{self.root}/t/")
            return self._source_origin + path if is_from_source and not is_ours else path

        return markup.replace_paths(post.cooked, rewrite)
