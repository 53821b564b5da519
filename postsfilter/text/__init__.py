"""Full-text search: one analyser turns text into tokens, and each database's back end only stores and finds them."""

from postsfilter.text.search import TextMatches
