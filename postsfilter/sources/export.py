"""Writes the archive. It is a backup, so it holds every post, regardless of who may see it."""

import gzip
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import msgspec
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from postsfilter import models
from postsfilter.db.batches import batched, batched_by_length, iterate_rows
from postsfilter.db.connection import consistent_reads
from postsfilter.extensions.registry import registry
from postsfilter.sources import records
from postsfilter.sources.loader.posts import stored_length
from postsfilter.sources.staging import get_record_classes


def export_forum(path: Path) -> Counter[str]:
    """Write the archive, gzipped if its name ends in .gz. An existing file stays until the new one is complete."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            return _write_archive(device)
    target = path.resolve()
    # Only its owner may read a temporary file. The archive keeps that mode, because it holds private posts.
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        try:
            with gzip.open(file, "wb", 6) if path.suffix.lower() == ".gz" else nullcontext(file) as stream:
                counts = _write_archive(stream)
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, target)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return counts


def _write_archive(stream: IO[bytes] | Any) -> Counter[str]:
    names = {record_class: name for name, record_class in get_record_classes().items()}
    counts: Counter[str] = Counter()
    with consistent_reads():
        for record in _dump_forum():
            name = names[type(record)]
            stream.write(msgspec.json.encode({"type": name, **msgspec.to_builtins(record)}) + b"\n")
            counts[name] += 1
    return counts


def _dump_forum() -> Iterator[Any]:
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
    yield from _dump_model(models.Member, records.MemberRecord)
    yield from _dump_model(models.Group, records.GroupRecord, members=(models.Membership.objects.all(), "member_id"))
    yield from _dump_model(models.Category, records.CategoryRecord)
    yield from _dump_model(models.Tag, records.TagRecord, synonyms=(models.TagSynonym.objects.all(), "name"))
    yield from _dump_model(
        models.Topic,
        records.TopicRecord,
        tags=(models.TopicTag.objects.all(), "tag_id"),
        added_tags=(changes.filter(added=True), "tag_id"),
        removed_tags=(changes.filter(added=False), "tag_id"),
    )
    yield from _dump_posts()
    for record_type in registry.record_types.values():
        yield from record_type.dump()
    yield records.EndRecord()


def _dump_posts() -> Iterator[records.PostRecord]:
    posts = models.Post.objects.order_by("id")
    lengths = iterate_rows(posts.annotate(length=stored_length()), "length")
    for batch in batched_by_length(lengths, itemgetter("length")):
        rows = posts.filter(id__range=(batch[0]["id"], batch[-1]["id"]))
        rows = rows.annotate(automated=Exists(models.AutomatedPost.objects.filter(pk=OuterRef("pk"))))
        for *values, local_fields, is_automated in rows.values_list(*records.PostRecord.__struct_fields__):
            values += [local_fields or [], is_automated or None]
            yield records.PostRecord(*values)


def _dump_model(model: Any, record_class: Any, **list_fields: tuple[QuerySet[Any], str]) -> Iterator[Any]:
    """Yield a record for each row. `list_fields` gives the related rows, and their column, that fill each list."""
    foreign_key = f"{model._meta.model_name}_id"
    columns = [name for name in record_class.__struct_fields__ if name not in list_fields]
    for batch in batched(iterate_rows(model.objects.all(), *columns)):
        for name, (rows, column) in list_fields.items():
            values_by_id = defaultdict(list)
            linked = rows.filter(**{f"{foreign_key}__in": [row["id"] for row in batch]})
            for row_id, value in linked.values_list(foreign_key, column):
                values_by_id[row_id].append(value)
            for row in batch:
                row[name] = sorted(values_by_id[row["id"]])
        yield from (record_class(**{name: value for name, value in row.items() if value is not None}) for row in batch)
