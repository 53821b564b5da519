from postsfilter.results.feed.cursors import CursorExpired as CursorExpired
from postsfilter.results.feed.pages import MAX_CHANGES as MAX_CHANGES
from postsfilter.results.feed.pages import read_changes as read_changes
