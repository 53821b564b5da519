"""Filling the index of meaning, and keeping it in step with the change log."""

from collections.abc import Callable

from django.db.models import Exists, OuterRef, Q, QuerySet

from postsfilter import conf
from postsfilter.changes import assign_positions
from postsfilter.changes.consumers import events_after
from postsfilter.db.batches import batched
from postsfilter.db.connection import write_transaction
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.orders import LATEST
from postsfilter.extensions.registry import Registry
from postsfilter.models import Post, PostVector, VectorIndex
from postsfilter.permissions.guardian import Guardian
from postsfilter.text.meaning import MeaningError, backlog, encoders, setup

_POSTS_PER_BATCH = 32
# The worker's task ends after this many, so that it can be stopped, and starts again.
_POSTS_PER_TASK = 1_024


def prepare_index(rebuild: bool = False) -> VectorIndex:
    """Return the index for the configured model, and make it if there is none. `rebuild` discards the old one."""
    setup.require_installed()
    if not rebuild and VectorIndex.objects.exists():
        setup.require_index()
    # This downloads the model. If the model fails, nothing has been discarded yet.
    dimensions = len(encoders.encode(["."], is_indexing=True)[0])
    with write_transaction(exclusive=True):
        if rebuild or not VectorIndex.objects.exists():
            PostVector.objects.all().delete()
            VectorIndex.objects.all().delete()
            VectorIndex.objects.create(model=setup.model_key(), dimensions=dimensions)
        return setup.require_index()


def count_missing() -> int:
    return backlog.without_vector(_readable_posts()).count()


def fill(index: VectorIndex, is_following: bool = False, on_batch: Callable[[int], object] | None = None) -> int:
    """Embed the posts that lack a vector, newest first, and drop the vectors of posts that nobody may read.

    Each batch is committed. With `is_following`, look only where the change log points. Return the number embedded.
    """
    # Read first: whatever changes from here on has a later event, and is left to the next call.
    position, exclusions = assign_positions().last_position, conf.excluded_categories()
    changed = backlog.changed_posts(index) if is_following else None
    unreadable = PostVector.objects.filter(~Exists(_readable_posts().filter(pk=OuterRef("post_id"))))
    if changed is not None:
        unreadable = unreadable.filter(post__in=Post.objects.filter(changed))
    # The search may be long, so it holds no lock.
    for row_ids in batched(list(unreadable.values_list("id", flat=True))):
        with write_transaction():
            unreadable.filter(in_ids("id", row_ids)).delete()
    done, remaining = 0, Q()
    while not is_following or done < _POSTS_PER_TASK:
        missing = backlog.without_vector(_readable_posts()).filter(changed or Q(), remaining)
        keys = list(missing.order_by(*LATEST.order_by).values_list(*LATEST.keys)[:_POSTS_PER_BATCH])
        if not keys:
            VectorIndex.objects.filter(pk=index.pk).update(complete_at=position, excluded_categories=exclusions)
            break
        stored = _embed([post_id for _, post_id in keys], index)
        if on_batch:
            on_batch(stored)
        done, remaining = done + stored, LATEST.after(keys[-1])
    return done


def _readable_posts() -> QuerySet[Post]:
    """Private messages and excluded categories are never embedded, or sent to a server."""
    return Guardian.for_username("system").posts()


def _read_posts(post_ids: list[int]) -> dict[int, tuple[int, str, str]]:
    posts = _readable_posts().filter(in_ids("id", post_ids)).order_by(*LATEST.order_by)
    rows = posts.values_list("id", "number", "topic__title", "cooked")
    return {pk: (number, title if number == 1 else "", cooked) for pk, number, title, cooked in rows}


def _embed(post_ids: list[int], index: VectorIndex) -> int:
    from postsfilter.text.meaning.vectors import quantize, signs_of

    if not (posts := _read_posts(post_ids)):
        return 0
    embeddings = encoders.encode([encoders.text_of_post(*post) for post in posts.values()], is_indexing=True)
    vectors = {pk: quantize(embedding, index) for pk, embedding in zip(posts, embeddings, strict=True)}
    # No lock was held while the model ran. Under this one, no post changes and no other process adds vectors.
    with write_transaction(exclusive=True):
        if not VectorIndex.objects.filter(pk=index.pk).exists():
            raise MeaningError("Another process has started to rebuild the index of meaning.")
        current = _read_posts(post_ids)
        taken = set(PostVector.objects.filter(in_ids("post_id", post_ids)).values_list("post_id", flat=True))
        rows = [
            PostVector(post_id=pk, signs=signs_of(vector), vector=vector)
            for pk, vector in vectors.items()
            if current.get(pk) == posts[pk] and pk not in taken
        ]
        return len(PostVector.objects.bulk_create(rows))


def _is_behind() -> bool:
    if not (setup.is_installed() and (index := setup.current_index())):
        return False
    is_unchecked = index.complete_at is None or index.excluded_categories != conf.excluded_categories()
    return is_unchecked or events_after(index.complete_at or 0).exists()


def follow_changes() -> None:
    if index := setup.current_index():
        fill(index, is_following=True)


def register(registry: Registry) -> None:
    registry.add_periodic_task("embed_posts", follow_changes, seconds=1, when=_is_behind)
