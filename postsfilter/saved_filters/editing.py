"""Making, changing and deleting saved filters."""

from postsfilter.content.validation import clean_line
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.language import InvalidFilter, Query, term
from postsfilter.language.names import fold
from postsfilter.language.problems import quote
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.posting.authors import acting_member, check_not_suspended
from postsfilter.query.posts_filter import PostsFilter


def create_saved_filter(guardian: Guardian, name: str, query: str | Query, *, shared: bool = False) -> SavedFilter:
    """Sharing a filter shows its name and text to everyone who may read the forum."""
    with write_transaction():
        saved = SavedFilter(owner=acting_member(guardian.current()), name=name, query=str(query), shared=shared)
        return _store(guardian, saved)


def change_saved_filter(
    guardian: Guardian,
    saved_id: int,
    *,
    name: str | None = None,
    query: str | Query | None = None,
    shared: bool | None = None,
    revision: int | None = None,
) -> SavedFilter:
    """With `revision`, raises `Conflict` if the filter has changed since it had that one."""
    with write_transaction():
        saved = _own(guardian, saved_id, revision)
        saved.revision += 1
        saved.name = saved.name if name is None else name
        saved.query = saved.query if query is None else str(query)
        saved.shared = saved.shared if shared is None else shared
        return _store(guardian, saved)


def delete_saved_filter(guardian: Guardian, saved_id: int, *, revision: int | None = None) -> None:
    with write_transaction():
        _own(guardian, saved_id, revision).delete()


def _own(guardian: Guardian, saved_id: int, revision: int | None) -> SavedFilter:
    # Two changes take turns, so the second sees the first one's revision.
    lock_names()
    guardian = guardian.current().snapshot()
    check_not_suspended(guardian)
    saved = guardian.get(guardian.saved_filters(), saved_id)
    if not guardian.is_admin and saved.owner != guardian.member:
        raise permission_denied(guardian, "Only its owner and admins may change a saved filter.")
    if revision not in (None, saved.revision):
        raise Conflict("This saved filter has changed since you opened it.")
    return saved


def _store(guardian: Guardian, saved: SavedFilter) -> SavedFilter:
    saved.name = clean_line("A saved filter's name", saved.name)
    if errors := PostsFilter(saved.query, guardian.current()).errors:
        raise InvalidFilter(errors)
    lock_names()
    namesakes = SavedFilter.objects.filter(key=fold(saved.name)).exclude(pk=saved.pk)
    if namesakes.filter(owner=saved.owner).exists() or (saved.shared and namesakes.filter(shared=True).exists()):
        raise InvalidInput(f"A saved filter is already called {quote(saved.name)}.")
    saved.save()
    # A cycle shows only once the filter is stored. Raising undoes the transaction.
    is_usable = guardian.current().saved_filters().filter(pk=saved.pk).exists()
    if is_usable and (errors := PostsFilter(term("saved", saved.name), guardian.current()).errors):
        raise InvalidFilter(errors)
    return saved
