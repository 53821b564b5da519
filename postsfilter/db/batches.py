"""Working through many rows in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from django.db.models import QuerySet

BATCH_SIZE = 500
_MAX_BATCH_CHARACTERS = 4_000_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def batched(items: Iterable[Item], size: int = BATCH_SIZE) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def batched_by_length(
    items: Iterable[Item], length: Callable[[Item], int], size: int = BATCH_SIZE
) -> Iterator[list[Item]]:
    """Like `batched`, but also bounded in characters, so that long posts take no more memory than short ones."""
    batch: list[Item] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += length(item)
        if len(batch) == size or characters > _MAX_BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a thread computes the next result while the caller waits for the database.

    `function` must not use the database. `items` is read in the caller's thread, so it may.
    """
    with ThreadPoolExecutor(1) as thread:
        pending: list[Future[Result]] = []
        for item in items:
            pending.append(thread.submit(function, item))
            if len(pending) > 1:
                yield pending.pop(0).result()
        if pending:
            yield pending.pop().result()


def iterate_rows(queryset: QuerySet[Any], *fields: str, size: int = BATCH_SIZE) -> Iterator[dict[str, Any]]:
    """Yield the rows in order of id. No cursor stays open between batches, so the caller may write meanwhile."""
    ordered = queryset.order_by("id").values("id", *(field for field in fields if field != "id"))
    batch = list(ordered[:size])
    while batch:
        last_id = batch[-1]["id"]
        yield from batch
        batch = list(ordered.filter(id__gt=last_id)[:size]) if len(batch) == size else []
