"""Building the URLs of posts, and rewriting the links inside them."""

import logging
import re
from urllib.parse import urljoin

from postsfilter import conf
from postsfilter.content import markup
from postsfilter.content.links import site_root
from postsfilter.extensions.host import HOST_SOURCE, PostLocation
from postsfilter.extensions.registry import registry
from postsfilter.models import FIRST_LOCAL_ID, Forum, Post

logger = logging.getLogger(__name__)

# An archive may give any text as its forum's URL, so that is used only if it matches this.
_HTTP_URL = re.compile(r"(https?://[^\s/?#]+)([^\s?#]*?)/*", re.IGNORECASE)
_PAGE = re.compile(r"/(?!/)|https?://", re.IGNORECASE)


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
        self._has_base_url = bool(conf.setting("POSTSFILTER_BASE_URL"))
        self._host = registry.host_forums[0] if registry.host_forums and forum.live_source == HOST_SOURCE else None

    def urls(self, post: Post, category_slug: str) -> tuple[str, str | None]:
        """Return a post's `post_url` and `url`. Its topic must be loaded."""
        page = self._host_page(post, category_slug)
        if page is None:
            path = post.forum_path
            return self.root + path, self.absolute_url(path, post.pk >= FIRST_LOCAL_ID)
        if not page.startswith("/"):
            return page, page
        url = self.site_origin + page if self.site_origin else None
        # Text that leaves the site cannot be searched for a host's paths, so they are absolute from the start.
        return url if url and self._has_base_url else page, url

    def _host_page(self, post: Post, category_slug: str) -> str | None:
        """The host's own page for a post. A post that was written here has none."""
        if self._host is None or post.pk >= FIRST_LOCAL_ID:
            return None
        topic = post.topic
        try:
            page = self._host.post_url(
                PostLocation(post.pk, post.number, topic.pk, topic.slug, topic.category_id, category_slug)
            )
            if page is not None and not _PAGE.match(page := str(page)):
                raise ValueError(f"{page!r} is neither a path nor an HTTP URL.")
        except Exception:
            logger.exception("post_url failed for post %s, which links to PostsFilter's page instead.", post.pk)
            return None
        return page

    def absolute_url(self, forum_path: str, is_local: bool) -> str | None:
        """Return a URL on the source forum, or on this site for a post written here. None if no base URL is known."""
        if self.source_url and not is_local:
            return self.source_url + forum_path
        return self.site_origin + self.root + forum_path if self.site_origin else None

    def rewrite_cooked(self, post: Post) -> str:
        """Point a post's links to topics at this site, and an imported post's other paths at the source forum."""
        if self._host and post.pk < FIRST_LOCAL_ID:
            # The host serves this site too, so its paths are right as they are.
            return post.cooked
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
