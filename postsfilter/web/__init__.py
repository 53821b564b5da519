"""The server-rendered pages: the explorer, topics, saved filters, people, the connection and account settings."""

from postsfilter.web.pages import View, Visit, page
from postsfilter.web.submissions import KEPT
