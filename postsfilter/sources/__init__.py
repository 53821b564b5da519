"""Where posts come from. Each reader stages the same records, and one loader stores them."""

from postsfilter.sources.built_ins import register
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import import_forum
from postsfilter.sources.streams import encoding_of, undecodable

__all__ = ["SourceError", "encoding_of", "import_forum", "register", "undecodable"]
