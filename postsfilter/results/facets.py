"""Naming the categories, tags and authors of a query's matches, and narrowing the query to each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from postsfilter.db.expressions import in_ids
from postsfilter.language import Query, term
from postsfilter.language.dates import parse_date
from postsfilter.language.tree import NOTHING, Node, Term, conjoin, conjuncts
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter


@dataclass(frozen=True)
class Label:
    id: int
    name: str
    # Matches the posts of this category, tag or author.
    narrowing: Query


def author_term(username: str) -> Query:
    """The term for an author's posts. The language strips one leading @, so a name that has one needs a second."""
    return term("username", f"@{username}" if username.startswith("@") else username)


def top_labels(guardian: Guardian, kind: str, scores: dict[int, Any], limit: int) -> tuple[list[Label], int]:
    """The categories, tags or authors with the highest scores, and how many there are in all.

    The ids must come from posts that the actor sees. Those whose names are hidden are neither listed nor counted.
    """
    if kind == "tag":
        return _top_rows(guardian.readable_tags(), partial(term, "tag"), scores, limit)
    if kind == "author":
        return _top_rows(guardian.members(), author_term, scores, limit)
    tree = guardian.categories()
    ranked = rank(scores, (row.id for row in tree if not row.deleted))
    labels = []
    for row in (tree.by_id[key] for key in ranked[:limit]):
        has_children = len(tree.with_descendants([row.id])) > 1
        labels.append(Label(row.id, tree.full_name(row), term("category", tree.query_value(row), exact=has_children)))
    return labels, len(ranked)


def rank(scores: dict[int, Any], ids: Iterable[int]) -> list[int]:
    return sorted((key for key in ids if key in scores), key=lambda key: (-scores[key], key))


def _top_rows(
    visible: QuerySet[Any], make_term: Callable[[str], Query], scores: dict[int, Any], limit: int
) -> tuple[list[Label], int]:
    names = dict(visible.filter(in_ids("id", scores)).values_list("id", visible.model.NAME_FIELD))
    return [Label(key, names[key], make_term(names[key])) for key in rank(scores, names)[:limit]], len(names)


def narrow_query(posts_filter: PostsFilter, narrowing: Query, count: int) -> str:
    """The text of a query for the `count` matches that `narrowing` also matches."""
    query = posts_filter.query
    if narrowing.problems:
        return str(query)
    added = conjuncts(narrowing.root)
    kept = [part for part in conjuncts(query.root) if part not in added and not _is_implied(part, added, posts_filter)]
    # If the query has a limit, the facet's posts are the first `count` that the narrower query matches.
    limit = Query()
    if posts_filter.limit is not None:
        limit = term("max_results", count) if count else Query(NOTHING)
    directives = tuple(directive for directive in query.directives if directive.key != "max_results")
    return str(Query(conjoin(kept), directives) & narrowing & limit)


def _is_implied(part: Node, added: tuple[Node, ...], posts_filter: PostsFilter) -> bool:
    """Whether the added terms make this one redundant. Dropping it stops terms from piling up with each click."""
    if not isinstance(part, Term):
        return False
    if part.key in ("category", "categories"):
        # A facet names one category that has matches, so every category term of the query includes it.
        return any(isinstance(node, Term) and node.key == "category" for node in added)
    if part.key not in ("after", "before") or len(part.values) != 1:
        return False
    bounds = [node for node in (part, *added) if isinstance(node, Term) and node.key == part.key]
    old, *others = (parse_date(bound.values[0].text, posts_filter.now, posts_filter.timezone) for bound in bounds)
    return any(old <= other if part.key == "after" else old >= other for other in others)
