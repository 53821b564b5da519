"""Making a table agree with a source, while leaving alone what was made here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, models, transaction

from postsfilter.db.batches import batched, rows_by_id
from postsfilter.db.bulk import insert_rows, update_rows
from postsfilter.db.connection import forum_connection
from postsfilter.db.expressions import in_ids
from postsfilter.extensions.summary import Summary
from postsfilter.models import FIRST_LOCAL_ID, Mirrored
from postsfilter.sources.errors import SourceError
from postsfilter.sources.staging import Staging

Row = dict[str, Any]


@dataclass
class Difference:
    """How a batch of source rows differs from the table."""

    model: type[Mirrored]
    stored: dict[int, Row]
    added: list[Row] = field(default_factory=list)
    changed: list[Row] = field(default_factory=list)
    # Rows made here, which came back in an export of this database.
    local_ids: set[int] = field(default_factory=set)

    def write(self, summary: Summary) -> None:
        insert_rows(self.model, [{**row, "imported": True} for row in self.added])
        update_rows(self.model, self.changed)
        summary.count(plural(self.model), "added", len(self.added))
        summary.count(plural(self.model), "changed", len(self.changed))


def compare(model: type[Mirrored], rows: Sequence[Row], identity: Sequence[str]) -> Difference:
    """`identity` names the fields that tell a local row from another with the same id."""
    found = model._base_manager.filter(in_ids("id", (row["id"] for row in rows))).values("imported", *rows[0])
    difference = Difference(model, {row["id"]: dict(row) for row in found})
    for row in rows:
        stored = difference.stored.get(row["id"])
        if stored is None:
            difference.added.append(row)
        elif stored.pop("imported"):
            if stored.get("local_fields"):
                _keep_local_fields(row, stored)
            if row != stored:
                difference.changed.append(row)
        elif all(row[name] == stored[name] for name in identity):
            difference.local_ids.add(row["id"])
        else:
            kind = model._meta.verbose_name
            raise SourceError(
                f"The source's {kind} {row['id']} has the id of another {kind} that was made here."
                " Import this export into a new database."
            )
    return difference


def _keep_local_fields(row: Row, stored: Row) -> None:
    """Once the source has made the same change, the field follows the source again."""
    differing = {name for name in stored["local_fields"] if name in row and row[name] != stored[name]}
    # These change together, so the source agrees with both or with neither.
    for pair in ({"closed", "close_reason"}, {"title", "slug"}):
        differing |= pair & set(stored["local_fields"]) if pair & differing else set()
    row |= {name: stored[name] for name in differing}
    row["local_fields"] = sorted(differing | set(row["local_fields"] or ())) or None


def mirror(model: type[Mirrored], rows: Iterable[Row], identity: Sequence[str], summary: Summary) -> set[int]:
    """Write what differs. Returns the ids of the rows that follow the source."""
    ids = set()
    for batch in batched(rows):
        difference = compare(model, batch, identity)
        difference.write(summary)
        ids |= {row["id"] for row in batch} - difference.local_ids
    return ids


def sweep(model: type[Mirrored], shape: type, staging: Staging, spared: Collection[int] = ()) -> list[int]:
    """Mark deleted what has vanished from the source, and return those ids."""
    vanished: list[int] = []
    mirrored = model._base_manager.filter(imported=True, deleted=False, pk__lt=FIRST_LOCAL_ID)
    for batch in batched((row["id"] for row in rows_by_id(mirrored)), 5_000):
        vanished += sorted(set(batch) - staging.ids(shape, batch) - set(spared))
    for batch in batched(vanished):
        model._base_manager.filter(pk__in=batch).update(deleted=True)
    staging.summary.count(plural(model), "removed", len(vanished))
    return vanished


def sync_rows(
    scope: models.QuerySet[Any], columns: Sequence[str], wanted: Iterable[tuple[Any, ...]], summary: Summary
) -> None:
    """Make `scope` hold exactly the wanted rows, each a tuple of `columns`. Rows that agree are not touched."""
    stored = {tuple(values): row_id for row_id, *values in scope.values_list("pk", *columns)}
    wanted_rows = dict.fromkeys(wanted)
    unwanted_ids = [row_id for values, row_id in stored.items() if values not in wanted_rows]
    for batch in batched(unwanted_ids):
        scope.model._base_manager.filter(pk__in=batch).delete()
    missing = [dict(zip(columns, values, strict=True)) for values in wanted_rows if values not in stored]
    insert_rows(scope.model, missing)
    summary.count(plural(scope.model), "added", len(missing))
    summary.count(plural(scope.model), "removed", len(unwanted_ids))


def references_to(model: type[models.Model]) -> list["models.ForeignKey[Any]"]:
    """Every foreign key to the model, those of plugins and of the host project too."""
    relations = model._meta.get_fields(include_hidden=True)
    return [each.field for each in relations if isinstance(each, models.ManyToOneRel)]


def redirect(model: type[models.Model], old_id: int, new_id: int) -> None:
    """Point at one row whatever points at another, and delete the other."""
    for reference in references_to(model):
        rows = reference.model._base_manager
        for row_id in list(rows.filter(**{reference.attname: old_id}).values_list("pk", flat=True)):
            try:
                with transaction.atomic(forum_connection().alias):
                    rows.filter(pk=row_id).update(**{reference.attname: new_id})
            except IntegrityError:
                # The same link to the new row is there already.
                rows.filter(pk=row_id).delete()
    model._base_manager.filter(pk=old_id).delete()


def plural(model: type[models.Model]) -> str:
    return str(model._meta.verbose_name_plural)
