"""The server-rendered pages."""

from postsfilter.web.pages import View, Visit, page
from postsfilter.web.submissions import KEPT

__all__ = ["KEPT", "View", "Visit", "page"]
