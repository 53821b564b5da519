"""The public way to keep the mirror current, one change at a time."""

from postsfilter.extensions.summary import Summary
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import apply

__all__ = ["SourceError", "Summary", "apply"]
