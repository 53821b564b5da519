"""The query language: parsing text to a tree, and printing it back. It knows neither Django nor any filter."""

from postsfilter.language.dates import parse_date, parse_time
from postsfilter.language.limits import MAX_INTEGER, MAX_VALUES
from postsfilter.language.names import UNSTORABLE_CHARACTERS, closest_match, fold
from postsfilter.language.parser import parse, split_values
from postsfilter.language.printer import print_node
from postsfilter.language.problems import BadValue, InvalidFilter, Problem, quote
from postsfilter.language.query import Query, all_of, any_of, term
from postsfilter.language.tree import EVERYTHING, Node, Not, Term, Value, conjuncts
