"""Makes a table agree with a source, and leaves local rows and local edits alone."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, models, transaction

from postsfilter.db.batches import batched, iterate_rows
from postsfilter.db.bulk import insert_rows, update_rows
from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Mirrored
from postsfilter.sources.errors import SourceError
from postsfilter.sources.staging import Staging

Row = dict[str, Any]


@dataclass
class RowChanges:
    """How a batch of source rows differs from the table."""

    model: type[Mirrored]
    stored: dict[int, Row]
    added: list[Row] = field(default_factory=list)
    changed: list[Row] = field(default_factory=list)
    # The ids of local rows, which are in the source because it is an export of this database.
    local_ids: set[int] = field(default_factory=set)

    def write(self, summary: Summary) -> None:
        insert_rows(self.model, [{**row, "imported": True} for row in self.added])
        update_rows(self.model, self.changed)
        summary.count(_plural_name(self.model), "added", len(self.added))
        summary.count(_plural_name(self.model), "changed", len(self.changed))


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
    row["local_fields"] = sorted(differing | set(row["local_fields"] or ())) or None


def upsert_rows(model: type[Mirrored], rows: Iterable[Row], key_fields: Sequence[str], summary: Summary) -> set[int]:
    """Insert or update the rows that differ, and return the ids of all that are not local."""
    ids = set()
    for batch in batched(rows):
        changes = compare(model, batch, key_fields)
        changes.write(summary)
        ids |= {row["id"] for row in batch} - changes.local_ids
    return ids


def mark_missing_deleted(
    model: type[Mirrored], record_class: type, staging: Staging, keep: Collection[int] = ()
) -> list[int]:
    """Mark as deleted the imported rows that the source no longer has, and return their ids."""
    missing_ids: list[int] = []
    imported = model._base_manager.filter(imported=True, deleted=False, pk__lt=FIRST_LOCAL_ID)
    for batch in batched((row["id"] for row in iterate_rows(imported)), 5_000):
        missing_ids += sorted(set(batch) - staging.ids(record_class, batch) - set(keep))
    for batch in batched(missing_ids):
        model._base_manager.filter(pk__in=batch).update(deleted=True)
    staging.summary.count(_plural_name(model), "removed", len(missing_ids))
    return missing_ids


def sync_rows(
    scope: models.QuerySet[Any], columns: Sequence[str], wanted: Iterable[tuple[Any, ...]], summary: Summary
) -> None:
    """Make `scope` hold exactly the wanted rows, each a tuple of `columns`. Rows that agree are not touched."""
    stored = {tuple(values): row_id for row_id, *values in scope.values_list("pk", *columns)}
    wanted_rows = dict.fromkeys(wanted)
    extra_ids = [row_id for values, row_id in stored.items() if values not in wanted_rows]
    for batch in batched(extra_ids):
        scope.model._base_manager.filter(pk__in=batch).delete()
    missing = [dict(zip(columns, values, strict=True)) for values in wanted_rows if values not in stored]
    insert_rows(scope.model, missing)
    summary.count(_plural_name(scope.model), "added", len(missing))
    summary.count(_plural_name(scope.model), "removed", len(extra_ids))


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
