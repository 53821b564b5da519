"""Creating, changing and deleting saved filters."""

from postsfilter.content.validation import clean_line
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.language import Query, fold, quote, term
from postsfilter.models import SavedFilter
from postsfilter.permissions.guardian import Guardian, permission_denied
from postsfilter.posting.authors import check_not_suspended, get_or_create_member
from postsfilter.query.posts_filter import PostsFilter


def create_saved_filter(guardian: Guardian, name: str, query: str | Query, *, shared: bool = False) -> SavedFilter:
    """Save a query under a name. Sharing it shows its name and text to everyone who may read the forum."""
    with write_transaction():
        saved = SavedFilter(
            owner=get_or_create_member(guardian.without_snapshot()), name=name, query=str(query), shared=shared
        )
        return _validate_and_save(guardian, saved)


def change_saved_filter(
    guardian: Guardian,
    saved_id: int,
    *,
    name: str | None = None,
    query: str | Query | None = None,
    shared: bool | None = None,
    revision: int | None = None,
) -> SavedFilter:
    """Change a saved filter. If `revision` is given and is not its current one, raise `Conflict`."""
    with write_transaction():
        saved = _get_for_editing(guardian, saved_id, revision)
        saved.revision += 1
        saved.name = saved.name if name is None else name
        saved.query = saved.query if query is None else str(query)
        saved.shared = saved.shared if shared is None else shared
        return _validate_and_save(guardian, saved)


def delete_saved_filter(guardian: Guardian, saved_id: int, *, revision: int | None = None) -> None:
    with write_transaction():
        _get_for_editing(guardian, saved_id, revision).delete()


def _get_for_editing(guardian: Guardian, saved_id: int, revision: int | None) -> SavedFilter:
    # The lock makes two concurrent changes take turns, so the second sees the first one's revision.
    lock_names()
    guardian = guardian.without_snapshot().snapshot()
    check_not_suspended(guardian)
    saved = guardian.get(guardian.saved_filters(), saved_id)
    if not guardian.is_admin and saved.owner != guardian.member:
        raise permission_denied(guardian, "Only its owner and admins may change a saved filter.")
    if revision not in (None, saved.revision):
        raise Conflict("This saved filter has changed since you opened it.")
    return saved


def _validate_and_save(guardian: Guardian, saved: SavedFilter) -> SavedFilter:
    saved.name = clean_line("A saved filter's name", saved.name)
    PostsFilter(saved.query, guardian.without_snapshot()).raise_for_errors()
    lock_names()
    same_name = SavedFilter.objects.filter(key=fold(saved.name)).exclude(pk=saved.pk)
    if same_name.filter(owner=saved.owner).exists() or (saved.shared and same_name.filter(shared=True).exists()):
        raise InvalidInput(f"A saved filter is already called {quote(saved.name)}.")
    saved.save()
    # A cycle of saved filters shows only after saving. Raising then rolls the transaction back.
    if guardian.without_snapshot().saved_filters().filter(pk=saved.pk).exists():
        PostsFilter(term("saved", saved.name), guardian.without_snapshot()).raise_for_errors()
    return saved
