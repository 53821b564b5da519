"""A saved filter's latest matches, as an Atom feed."""

import re
from datetime import datetime
from html import escape
from urllib.parse import urlencode, urljoin

from django.utils.feedgenerator import Atom1Feed

from postsfilter.content import markup
from postsfilter.content.links import reverse_path
from postsfilter.follows.reading import followed_posts
from postsfilter.models import Follow
from postsfilter.results.serializer import serialize_posts

ENTRIES = 50
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def build_feed(follow: Follow, site_url: str) -> Atom1Feed:
    posts_filter = followed_posts(follow)
    posts = serialize_posts(posts_filter.page(ENTRIES).posts, posts_filter.guardian, default_base_url=site_url)
    feed = Atom1Feed(
        title=_clean(follow.saved_filter.name),
        link=urljoin(site_url, f"{reverse_path('postsfilter:explorer')}?{urlencode({'q': str(posts_filter.query)})}"),
        description=None,
        subtitle=_clean(" ".join(map(str, posts_filter.warnings))) or None,
        feed_guid=follow.uid.urn,
        author_name="PostsFilter",
    )
    for post in posts:
        html = markup.replace_paths(post["cooked"], lambda path: urljoin(site_url, path))
        feed.add_item(
            title=_clean(post["topic_title"]),
            link=post["url"],
            description=_clean(html or escape(post["excerpt"])),
            author_name=post["username"] and _clean(post["username"]),
            pubdate=datetime.fromisoformat(post["created_at"]),
            updateddate=datetime.fromisoformat(post["updated_at"]),
            # Not the link, which changes with the title.
            unique_id=urljoin(site_url, reverse_path("postsfilter:api-post", post["id"])),
            categories=list(map(_clean, post["tags"])),
        )
    return feed


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)
