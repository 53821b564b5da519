"""Links to posts, and the links inside imported posts, as they are written here."""

import re
from urllib.parse import urljoin

from postsfilter import conf
from postsfilter.content import markup
from postsfilter.content.links import site_root
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post

# An archive may give any text as its forum's address.
_ADDRESS = re.compile(r"(https?://[^\s/?#]+)([^\s?#]*?)/*", re.IGNORECASE)


class PostLinks:
    """`default_base_url` stands in for POSTSFILTER_BASE_URL where that is not set."""

    def __init__(self, forum: Forum, default_base_url: str = "") -> None:
        self.root = site_root()
        source = _ADDRESS.fullmatch(forum.url)
        self._source_origin, self._source_root = source.groups() if source else ("", "")
        self.source_url = self._source_origin + self._source_root
        base_url = str(conf.setting("POSTSFILTER_BASE_URL")) or default_base_url
        # The root has the whole prefix, so a path in the setting is not repeated.
        self.site_origin = urljoin(base_url, "/").rstrip("/")

    def absolute_url(self, forum_path: str, is_local: bool) -> str | None:
        """On the source forum, unless the post was written here. None where neither address is known."""
        if self.source_url and not is_local:
            return self.source_url + forum_path
        return self.site_origin + self.root + forum_path if self.site_origin else None

    def url_of(self, post: Post) -> str | None:
        return self.absolute_url(post.forum_path, post.pk >= FIRST_LOCAL_ID)

    def cooked_of(self, post: Post) -> str:
        """Links to topics lead to this site's pages. An imported post's other paths lead to the source forum."""
        is_from_source = bool(self.source_url) and post.pk < FIRST_LOCAL_ID
        if not (self.root or is_from_source):
            return post.cooked

        def moved(path: str) -> str:
            if path.startswith("//"):
                return path
            in_forum = path.removeprefix(self._source_root) if is_from_source else path
            if in_forum.startswith("/t/"):
                return self.root + in_forum
            is_ours = path.startswith(f"{self.root}/t/")
            return self._source_origin + path if is_from_source and not is_ours else path

        return markup.replace_paths(post.cooked, moved)
