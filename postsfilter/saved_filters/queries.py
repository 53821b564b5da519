"""The query of one saved filter, for a reader who has chosen it by its id."""

from dataclasses import replace

from postsfilter.errors import InvalidInput
from postsfilter.language import Query, parse, term
from postsfilter.language.query import without_origins
from postsfilter.language.tree import Node, Not, Term
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian


def saved_query(saved: SavedFilter, guardian: Guardian) -> Query:
    """What `saved:` matches: there is no order or limit, and the names in a shared filter mean shared ones."""
    query = without_origins(replace(parse(saved.query), directives=()))
    if not saved.shared or not _names_saved_filter(query.root):
        return query
    if guardian.saved_filters().filter(key=saved.key, shared=False).exists():
        raise InvalidInput("A filter of your own has the same name. Rename yours to use this one here.")
    return term("saved", saved.name)


def _names_saved_filter(node: Node) -> bool:
    if isinstance(node, Term):
        return node.key == "saved" if node.subquery is None else _names_saved_filter(node.subquery)
    return any(map(_names_saved_filter, [node.child] if isinstance(node, Not) else node.children))
