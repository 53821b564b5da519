"""Reading the dashboard's two text fields, which take plain words and names as well as queries."""

import re
from dataclasses import dataclass, replace

from postsfilter.language import Problem, Query, any_of, parse, quote, term
from postsfilter.language.query import without_origins
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search import parse_search

MAX_NAMES = 50


@dataclass(frozen=True)
class Field:
    label: str
    text: str
    query: Query
    errors: list[Problem]
    warnings: list[Problem]

    @property
    def is_rewritten(self) -> bool:
        return bool(parse(self.text).problems)


def read_posts(text: str, guardian: Guardian) -> Field:
    """Read it as the explorer would. An order changes no figure, so a query pasted from there may have one."""
    query = parse_search(text, guardian)
    limits = tuple(each for each in query.directives if each.key != "order")
    return _check("Posts", text, replace(query, directives=limits), guardian)


def read_repliers(text: str, guardian: Guardian) -> Field:
    """Text without a term is the names of groups and members."""
    names = [] if ":" in text else re.findall(r"[^\s,]+", text)
    if len(names) > MAX_NAMES:
        query = Query(problems=(Problem(f"Give at most {MAX_NAMES} names, or a term such as username:NAME,NAME."),))
    else:
        query = any_of(_read_name(name, guardian) for name in names) if names else parse(text)
    return _check("Replies by", text, query, guardian)


def _read_name(name: str, guardian: Guardian) -> Query:
    """An unknown name is an error, because as a term it would leave every topic unanswered."""
    problems = list[Problem]()
    for key in ("username",) if name.startswith("@") else ("group", "username"):
        named = PostsFilter(term(key, name), guardian)
        if not (named.errors or named.warnings):
            return named.query
        problems += named.errors + named.warnings
    suggestion = next((each.suggestion for each in problems if each.suggestion), None)
    return Query(problems=(Problem(f"No group or member is called {quote(name)}.", name, suggestion=suggestion),))


def _check(label: str, text: str, query: Query, guardian: Guardian) -> Field:
    checked = PostsFilter(query, guardian)
    misplaced = [Problem("an order or limit has no meaning here.")] if query.directives else []
    return Field(label, text, without_origins(query), checked.errors + misplaced, checked.warnings)
