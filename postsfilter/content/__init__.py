"""The text of posts: Markdown and HTML, limits on what is written, and links to this site's pages."""

from postsfilter.content.features import FEATURE_KINDS
from postsfilter.content.links import is_own_page, reverse_path, site_root
from postsfilter.content.markup import cook, replace_paths
from postsfilter.content.markup_limits import TooComplex
from postsfilter.content.validation import MAX_BODY_BYTES, MAX_RAW_CHARACTERS, clean_text
