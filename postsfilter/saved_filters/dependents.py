"""Finds the stored queries that use a saved filter, and whether a change to it would break them."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from postsfilter.confirmation import Consequence, require_confirmation
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.language import Node, Not, Term, fold, parse, quote
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian
from postsfilter.signals import collect_stored_queries


@dataclass(frozen=True)
class StoredQuery:
    # Identifies the query, and is the same before and after a change.
    id: Hashable
    # Names what holds the query. It is shown to the guardian, so it may reveal nothing that they cannot see.
    label: str
    root: Node
    # The member whose private filters the query may use. With None, it may use only shared ones.
    member_id: int | None


class Dependents:
    """Create this before changing saved filters, and call `consequences` afterwards, in the same transaction."""

    def __init__(self, guardian: Guardian, saved_ids: Iterable[int]) -> None:
        self._guardian = guardian.without_snapshot().snapshot()
        watched = set(saved_ids)
        usages = _find_usages(self._guardian) if watched else ()
        self._before = {query.id: (query.label, ids & watched) for query, ids in usages if ids & watched}

    def consequences(self) -> list[Consequence]:
        after = {query.id: ids for query, ids in _find_usages(self._guardian)} if self._before else {}
        labels = {label for query_id, (label, ids) in self._before.items() if ids - after.get(query_id, ids)}
        sentence = "These will lose a saved filter that they are built on, and then fail or match other posts:"
        return [Consequence(sentence, tuple(sorted(labels)))] if labels else []


@contextmanager
def protecting_dependents(guardian: Guardian, saved_id: int, confirmation: str = "") -> Iterator[None]:
    """Roll back and raise `Unconfirmed` if, without confirmation, the block takes the filter from a query using it."""
    with write_transaction():
        lock_names()
        dependents = Dependents(guardian, [saved_id])
        yield
        require_confirmation(dependents.consequences(), confirmation)


def _find_usages(guardian: Guardian) -> Iterator[tuple[StoredQuery, set[int]]]:
    """Yield each stored query with the ids of the saved filters that it uses, directly or through others."""
    visible = set(guardian.saved_filters().values_list("id", flat=True))
    queries = {
        saved.pk: StoredQuery(
            saved.pk,
            f"the saved filter {quote(saved.name)}" if saved.pk in visible else "other people's private filters",
            parse(saved.query).root,
            None if saved.shared else saved.owner_id,
        )
        for saved in SavedFilter.objects.filter(query__icontains="saved")
    }
    rows = SavedFilter.objects.values_list("id", "key", "owner_id", "shared")
    ids = {(None if shared else owner_id, key): saved_id for saved_id, key, owner_id, shared in rows}
    responses: list[tuple[object, Any]] = list(collect_stored_queries.send(None, guardian=guardian))
    for query in chain(queries.values(), *(app_queries for _, app_queries in responses)):
        used_ids: set[int] = set()
        pending = [query]
        while pending:
            inner = pending.pop()
            for key in _saved_keys(inner.root):
                # As in `saved:`, a member's own filter wins over a shared one.
                used_id = ids.get((inner.member_id, key), ids.get((None, key)))
                if used_id is not None and used_id not in used_ids:
                    used_ids.add(used_id)
                    if used_id in queries:
                        pending.append(queries[used_id])
        yield query, used_ids


def _saved_keys(node: Node) -> Iterator[str]:
    if isinstance(node, Term):
        yield from (fold(value.text.strip()) for value in node.values if node.key == "saved")
        yield from () if node.subquery is None else _saved_keys(node.subquery)
    else:
        for child in [node.child] if isinstance(node, Not) else node.children:
            yield from _saved_keys(child)
