"""Writing the archive. It is a backup, so it holds everything, whoever may see it."""

import gzip
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from postsfilter import models
from postsfilter.db.batches import batched, batched_by_length, rows_by_id
from postsfilter.db.connection import consistent_reads
from postsfilter.extensions.registry import registry
from postsfilter.sources import records
from postsfilter.sources.lengths import stored_length


def export_forum(path: Path) -> Counter[str]:
    """Write the archive, gzipped for a name in .gz. An earlier file stays until the new one is whole."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            return write_archive(device)
    target = path.resolve()
    # Only its owner may read a temporary file, and the archive stays so: it holds private posts.
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        try:
            with ExitStack() as stack:
                is_gzip = path.suffix.lower() == ".gz"
                counts = write_archive(stack.enter_context(gzip.open(file, "wb", 6)) if is_gzip else file)
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, target)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return counts


def write_archive(stream: IO[bytes] | Any) -> Counter[str]:
    names = {shape: name for name, shape in records.CORE_TYPES.items()}
    names |= {each.shape: name for name, each in registry.record_types.items()}
    counts: Counter[str] = Counter()
    with consistent_reads():
        for record in _all_records():
            name = names[type(record)]
            stream.write(msgspec.json.encode({"type": name, **msgspec.to_builtins(record)}) + b"\n")
            counts[name] += 1
    return counts


def _all_records() -> Iterator[Any]:
    forum = models.Forum.load()
    yield records.ForumRecord(
        format=records.FORMAT,
        name=forum.name,
        url=forum.url,
        **{name: getattr(forum, name) for name in records.FORUM_PERMISSIONS},
        demo=forum.is_demo,
        as_of=forum.as_of,
        exported_at=timezone.now(),
        has_end=True,
    )
    changes = models.TagChange.objects
    yield from _records(models.Member, records.MemberRecord)
    yield from _records(models.Group, records.GroupRecord, members=(models.Membership.objects.all(), "member_id"))
    yield from _records(models.Category, records.CategoryRecord)
    yield from _records(models.Tag, records.TagRecord, synonyms=(models.TagSynonym.objects.all(), "name"))
    yield from _records(
        models.Topic,
        records.TopicRecord,
        tags=(models.TopicTag.objects.all(), "tag_id"),
        added_tags=(changes.filter(added=True), "tag_id"),
        removed_tags=(changes.filter(added=False), "tag_id"),
    )
    yield from _posts()
    for record_type in registry.record_types.values():
        yield from record_type.dump()
    yield records.EndRecord()


def _posts() -> Iterator[records.PostRecord]:
    posts = models.Post.objects.order_by("id")
    lengths = rows_by_id(posts.annotate(length=stored_length()), "length")
    for batch in batched_by_length(lengths, itemgetter("length")):
        rows = posts.filter(id__range=(batch[0]["id"], batch[-1]["id"]))
        for *values, local_fields in rows.values_list(*records.PostRecord.__struct_fields__):
            values.append(local_fields or [])
            yield records.PostRecord(*values)


def _records(model: Any, shape: Any, **lists: tuple[QuerySet[Any], str]) -> Iterator[Any]:
    """A record's fields have the names of the model's. Each of `lists` is a column of rows that link to it."""
    link = f"{model._meta.model_name}_id"
    columns = [name for name in shape.__struct_fields__ if name not in lists]
    for batch in batched(rows_by_id(model.objects.all(), *columns)):
        for name, (rows, column) in lists.items():
            found = defaultdict(list)
            linked = rows.filter(**{f"{link}__in": [row["id"] for row in batch]})
            for row_id, value in linked.values_list(link, column):
                found[row_id].append(value)
            for row in batch:
                row[name] = sorted(found[row["id"]])
        yield from (shape(**{name: value for name, value in row.items() if value is not None}) for row in batch)
