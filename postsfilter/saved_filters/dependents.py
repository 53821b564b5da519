"""What is built on a saved filter, and whether a change would break it."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from postsfilter.confirmation import Consequence, require_confirmation
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.language import parse
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.language.tree import Node, Not, Term
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian
from postsfilter.signals import collect_stored_queries


@dataclass(frozen=True)
class StoredQuery:
    # The same before and after a change.
    id: Hashable
    # What holds the query, in words that the guardian may read.
    label: str
    root: Node
    # Whose private filters it may use. None for shared ones only.
    member_id: int | None


class Dependents:
    """Make one before some saved filters change, and ask it afterwards, in the same transaction."""

    def __init__(self, guardian: Guardian, saved_ids: Iterable[int]) -> None:
        self._guardian = guardian.current().snapshot()
        watched = set(saved_ids)
        reached = _reached_ids(self._guardian) if watched else ()
        self._before = {query.id: (query.label, ids & watched) for query, ids in reached if ids & watched}

    def consequences(self) -> list[Consequence]:
        after = {query.id: ids for query, ids in _reached_ids(self._guardian)} if self._before else {}
        labels = {label for query_id, (label, ids) in self._before.items() if ids - after.get(query_id, ids)}
        sentence = "These will lose a saved filter that they are built on, and then fail or match other posts:"
        return [Consequence(sentence, tuple(sorted(labels)))] if labels else []


@contextmanager
def protecting_dependents(guardian: Guardian, saved_id: int, confirmation: str = "") -> Iterator[None]:
    """Undoes a change that takes the saved filter from a query built on it, and raises `Unconfirmed`."""
    with write_transaction():
        lock_names()
        dependents = Dependents(guardian, [saved_id])
        yield
        require_confirmation(dependents.consequences(), confirmation)


def _reached_ids(guardian: Guardian) -> Iterator[tuple[StoredQuery, set[int]]]:
    """Each stored query, with the saved filters that it uses directly or through others."""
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
    ids: dict[tuple[int | None, str], int] = {}
    for saved_id, key, owner_id, shared in SavedFilter.objects.values_list("id", "key", "owner_id", "shared"):
        ids[None if shared else owner_id, key] = saved_id
    answers: list[tuple[object, Any]] = list(collect_stored_queries.send(None, guardian=guardian))
    for query in (*queries.values(), *(each for _, found in answers for each in found)):
        reached: set[int] = set()
        waiting = [query]
        while waiting:
            inner = waiting.pop()
            for key in _saved_keys(inner.root):
                # As in `saved:`, a member's own filter comes before a shared one.
                found_id = ids.get((inner.member_id, key), ids.get((None, key)))
                if found_id is not None and found_id not in reached:
                    reached.add(found_id)
                    waiting += [queries[found_id]] if found_id in queries else []
        yield query, reached


def _saved_keys(node: Node) -> Iterator[str]:
    if isinstance(node, Term):
        yield from (fold(value.text.strip()) for value in node.values if node.key == "saved")
    else:
        for child in [node.child] if isinstance(node, Not) else node.children:
            yield from _saved_keys(child)
