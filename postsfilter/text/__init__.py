"""Full-text search: one analyser makes the tokens, and each database only stores them."""

from postsfilter.text.search import TextMatches

__all__ = ["TextMatches"]
