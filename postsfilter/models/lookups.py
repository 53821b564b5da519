"""A lookup that gives boolean tests the same SQL in every version of Django.

From 6.1, Django writes `test = 1` for SQLite. No index can answer that for a test such as `id IN (…)`, and a
partial index that one version made would not be used by the other.
"""

from typing import Any

from django.db.models import BooleanField, Model
from django.db.models.lookups import Exact


class BareExact(Exact):
    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not isinstance(self.rhs, bool):
            return super().as_sql(compiler, connection)
        sql, params = self.process_lhs(compiler, connection)
        return sql if self.rhs else f"NOT {sql}", params


def register_bare_exact(sender: type[Model], **_: Any) -> None:
    """Receives `class_prepared`, so that it also reaches the historical models that migrations build indexes from."""
    if sender._meta.app_label == "postsfilter":
        for field in sender._meta.local_fields:
            if isinstance(field, BooleanField):
                field.register_lookup(BareExact)
