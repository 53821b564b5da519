"""Text to tree and back. Nothing here knows Django, or what a filter's name means."""

from postsfilter.language.parser import parse
from postsfilter.language.problems import BadValue, InvalidFilter, Problem
from postsfilter.language.query import Query, all_of, any_of, term

__all__ = ["BadValue", "InvalidFilter", "Problem", "Query", "all_of", "any_of", "parse", "term"]
