"""Makes a table agree with a source, and leaves local rows and local edits alone."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, models, transaction

from postsfilter.changes import record, row_events
from postsfilter.db.batches import batched, iterate_rows
from postsfilter.db.bulk import insert_rows, update_rows
from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Event, Mirrored, Post, Topic
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader.context import ConcurrentChange, LoadContext

Row = dict[str, Any]

_IDS_PER_BATCH = 5_000


@dataclass
class RowChanges:
    """How a batch of source rows differs from the table."""

    model: type[Mirrored]
    stored: dict[int, Row]
    added: list[Row] = field(default_factory=list)
    changed: list[Row] = field(default_factory=list)
    # The ids of local rows, which are in the source because it is an export of this database.
    local_ids: set[int] = field(default_factory=set)

    def write(self, context: LoadContext) -> None:
        check_locked(context, self.model, self.stored.values())
        insert_rows(self.model, [{**row, "imported": True} for row in self.added])
        update_rows(self.model, self.changed)
        if context.is_partial:
            context.locked_ids[self.model].update(row["id"] for row in self.added)
        context.summary.count(_plural_name(self.model), "added", len(self.added))
        context.summary.count(_plural_name(self.model), "changed", len(self.changed))

    def events(self) -> Iterator[Event]:
        for row in self.added + self.changed:
            yield from row_events(self.model, self.stored.get(row["id"]), row)


def check_locked(context: LoadContext, model: type[Mirrored], rows: Iterable[Row]) -> None:
    """Raise ConcurrentChange if a partial import does not hold the lock on each row or, for a post, on its topic."""
    locked_model, column = (Topic, "topic_id") if model is Post else (model, "id")
    if context.is_partial and not context.locked_ids[locked_model].issuperset(row[column] for row in rows):
        raise ConcurrentChange


def compare(model: type[Mirrored], rows: Sequence[Row], key_fields: Sequence[str]) -> RowChanges:
    """Compare rows with the table. `key_fields` tell a local row from a different row that has its id."""
    existing = model._base_manager.filter(in_ids("id", (row["id"] for row in rows))).values("imported", *rows[0])
    changes = RowChanges(model, {row["id"]: dict(row) for row in existing})
    for row in rows:
        stored = changes.stored.get(row["id"])
        if stored is None:
            changes.added.append(row)
        elif stored.pop("imported"):
            if stored.get("local_fields"):
                _keep_local_fields(row, stored)
            if row != stored:
                changes.changed.append(row)
        elif all(row[name] == stored[name] for name in key_fields):
            changes.local_ids.add(row["id"])
        else:
            kind = model._meta.verbose_name
            raise SourceError(
                f"The source's {kind} {row['id']} has the id of another {kind} that was made here."
                " Import this export into a new database."
            )
    return changes


def _keep_local_fields(row: Row, stored: Row) -> None:
    """Keep local edits in `row`. Once the source has made the same change, the field follows the source again."""
    differing = {name for name in stored["local_fields"] if name in row and row[name] != stored[name]}
    # These change together, so the source agrees with both or with neither.
    for pair in ({"closed", "close_reason"}, {"title", "slug"}):
        if pair & differing:
            differing |= pair & set(stored["local_fields"])
    row |= {name: stored[name] for name in differing}
    # A move made here stands only while the source leaves the topic where it was. It may move it out of sight.
    if (moved_from := f"{Topic.MOVED_FROM}{row.get('category_id')}") in stored["local_fields"]:
        row["category_id"] = stored["category_id"]
        differing.add(moved_from)
    row["local_fields"] = sorted(differing | set(row["local_fields"] or ())) or None


def upsert_rows(
    model: type[Mirrored], rows: Iterable[Row], key_fields: Sequence[str], context: LoadContext
) -> set[int]:
    """Insert or update the rows that differ, and return the ids of all that are not local."""
    ids = set()
    for batch in batched(rows):
        changes = compare(model, batch, key_fields)
        changes.write(context)
        record(changes.events())
        ids |= {row["id"] for row in batch} - changes.local_ids
        if context.is_partial:
            # A record that leaves `readers` out by mistake is public, so say that it happened.
            opened = [row for row in changes.changed if row.get("readers") is None]
            number = sum(changes.stored[row["id"]].get("readers") is not None for row in opened)
            context.summary.note(f"{_plural_name(model)} whose readers are no longer limited", number)
    return ids


def change_rows(model: type[Mirrored], rows: Iterable[Row], context: LoadContext) -> None:
    """Set some columns of stored rows, and log the changes. Each row has its `id` and the same other keys."""
    for batch in batched(rows):
        columns = [*batch[0], "topic_id"] if model is Post else batch[0]
        existing = model._base_manager.filter(in_ids("id", (row["id"] for row in batch))).values(*columns)
        changes = RowChanges(model, {row["id"]: dict(row) for row in existing}, changed=batch)
        check_locked(context, model, changes.stored.values())
        update_rows(model, batch)
        record(changes.events())
        if model is Post:
            context.topic_ids_to_recount.update(row["topic_id"] for row in changes.stored.values())


def mark_deleted(model: type[Mirrored], record_class: type, context: LoadContext, keep: Collection[int] = ()) -> None:
    """Mark as deleted what a partial import deletes, or what a full one no longer has and `keep` does not name."""
    staging = context.staging
    if context.is_partial:
        for batch in batched(sorted(staging.deleted_ids(record_class))):
            _delete_named(model, batch, context)
        return
    imported = model._base_manager.filter(imported=True, deleted=False, pk__lt=FIRST_LOCAL_ID)
    for batch in batched((row["id"] for row in iterate_rows(imported, size=_IDS_PER_BATCH)), _IDS_PER_BATCH):
        missing_ids = sorted(set(batch) - staging.ids(record_class, batch) - set(keep))
        change_rows(model, ({"id": pk, "deleted": True} for pk in missing_ids), context)
        context.summary.count(_plural_name(model), "removed", len(missing_ids))


def _delete_named(model: type[Mirrored], ids: list[int], context: LoadContext) -> None:
    columns = ["id", "deleted", "local_fields"] if model in (Post, Topic) else ["id", "deleted"]
    stored = list(model._base_manager.filter(in_ids("id", ids), imported=True).order_by("id").values(*columns))
    context.summary.note(f"deletions of unknown {_plural_name(model)}, ignored", len(ids) - len(stored))
    rows = []
    for before in stored:
        row = {**before, "deleted": True}
        if before.get("local_fields"):
            # A deletion that was made here first follows the source again from now on.
            row["local_fields"] = [name for name in before["local_fields"] if name != "deleted"] or None
        if row != before:
            rows.append(row)
            context.summary.count(_plural_name(model), "changed" if before["deleted"] else "removed")
    change_rows(model, rows, context)


def sync_rows(
    scope: models.QuerySet[Any], columns: Sequence[str], wanted: Iterable[tuple[Any, ...]], summary: Summary
) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """Make `scope` hold exactly the wanted rows, each a tuple of `columns`. Return those added and those removed."""
    stored = {tuple(values): row_id for row_id, *values in scope.values_list("pk", *columns)}
    wanted_rows = dict.fromkeys(wanted)
    removed = [values for values in stored if values not in wanted_rows]
    for batch in batched(removed):
        scope.model._base_manager.filter(pk__in=[stored[values] for values in batch]).delete()
    added = [values for values in wanted_rows if values not in stored]
    insert_rows(scope.model, [dict(zip(columns, values, strict=True)) for values in added])
    summary.count(_plural_name(scope.model), "added", len(added))
    summary.count(_plural_name(scope.model), "removed", len(removed))
    return added, removed


def foreign_keys_to(model: type[models.Model]) -> list["models.ForeignKey[Any]"]:
    """Return every foreign key to the model, including those of plugins and of the host project."""
    relations = model._meta.get_fields(include_hidden=True)
    return [relation.field for relation in relations if isinstance(relation, models.ManyToOneRel)]


def merge_row(model: type[models.Model], old_id: int, new_id: int) -> None:
    """Point every foreign key to the old row at the new row, and delete the old row."""
    for foreign_key in foreign_keys_to(model):
        rows = foreign_key.model._base_manager
        for row_id in list(rows.filter(**{foreign_key.attname: old_id}).values_list("pk", flat=True)):
            try:
                with transaction.atomic(forum_connection().alias):
                    rows.filter(pk=row_id).update(**{foreign_key.attname: new_id})
            except IntegrityError:
                # The same link to the new row is there already.
                rows.filter(pk=row_id).delete()
    model._base_manager.filter(pk=old_id).delete()


def _plural_name(model: type[models.Model]) -> str:
    return str(model._meta.verbose_name_plural)
