"""The change feed: the change log, turned into what one actor must do to keep a copy of the posts that they see."""

from postsfilter.results.feed.cursors import CursorExpired
from postsfilter.results.feed.pages import MAX_CHANGES, ChangePage, read_changes
