"""Imports and exports. Each reader converts its source to the same records, and one loader stores them."""

from postsfilter.sources.built_ins import register
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import apply, import_forum
