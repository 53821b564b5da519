"""Working through many rows in flat memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from django.db.models import QuerySet

BATCH_SIZE = 500

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int = BATCH_SIZE) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def rows_by_id(queryset: QuerySet[Any], *fields: str, size: int = BATCH_SIZE) -> Iterator[dict[str, Any]]:
    """Rows in order of id. No cursor stays open between batches, so the caller may write meanwhile."""
    ordered = queryset.order_by("id").values("id", *(field for field in fields if field != "id"))
    batch = list(ordered[:size])
    while batch:
        last_id = batch[-1]["id"]
        yield from batch
        batch = list(ordered.filter(id__gt=last_id)[:size]) if len(batch) == size else []
