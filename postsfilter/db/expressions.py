"""SQL conditions that the ORM lacks, and forms of them that stay inside SQLite's limits however large the query."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, Exists, ExpressionWrapper, F, Func, Q
from django.db.models.expressions import RawSQL

from postsfilter.db.internals import SQLCompiler
from postsfilter.models.lookups import BareExact

_MAX_OR_WIDTH = 50
_MAX_LISTED_IDS = 5_000

# The database evaluates a test in this form on each row that it reaches, left to right, and uses no index for it.
ROW_BY_ROW = "CASE WHEN {} THEN TRUE ELSE FALSE END"
# The same, but PostgreSQL expects few rows to pass, so it joins them by index instead of hashing a whole table.
SELDOM_TRUE = "CASE WHEN {} THEN 1 ELSE 0 END = 1"


class ConditionField(BooleanField):
    """The output field of a boolean expression, which every version of Django then writes without `= 1`."""


ConditionField.register_lookup(BareExact)


def match_nothing() -> Q:
    return Q(pk__in=[])


def in_ids(field: str, ids: Iterable[int]) -> Q:
    """`field IN (ids)`, with the ids inlined, because a statement may have only so many parameters."""
    listed = list_ids(ids)
    return Q(**{f"{field}__in": _IdList(listed, [])}) if listed else match_nothing()


def list_ids(ids: Iterable[int]) -> str:
    return ",".join(map(str, sorted(map(int, ids))))


class _IdList(RawSQL):
    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        # PostgreSQL parses and estimates each id of a list, which for a long one takes longer than the query.
        if self.sql.count(",") >= _MAX_LISTED_IDS:
            return f"(SELECT unnest('{{{self.sql}}}'::bigint[]))", ()
        return self.as_sql(compiler, connection)


def or_all(conditions: Sequence[Q]) -> Q:
    """OR the conditions, in parenthesised groups: each flat OR counts towards SQLite's depth limit of 1,000."""
    if len(conditions) <= _MAX_OR_WIDTH:
        return Q(*conditions, _connector=Q.OR) if conditions else match_nothing()
    groups = (conditions[start : start + _MAX_OR_WIDTH] for start in range(0, len(conditions), _MAX_OR_WIDTH))
    return or_all([Q(ExpressionWrapper(or_all(group), ConditionField())) for group in groups])


def row_by_row(*tests: Q) -> Q:
    template = ROW_BY_ROW.format("%(expressions)s")
    return Q(Func(Q(*tests), template=template, output_field=ConditionField())) if any(tests) else Q()


class ExistsPerRow(Exists):
    """With an OFFSET, PostgreSQL runs the subquery for the row at hand, and never for all rows beforehand."""

    template = "EXISTS(%(subquery)s OFFSET 0)"


class InSubquery(Func):
    """`field IN (subquery)`, written so that the subquery drives the search. With IN, PostgreSQL may scan the table.

    Use it once in a statement, with no other indexed test: it is very slow as a filter on rows found another way.
    """

    output_field = ConditionField()

    def __init__(self, ids: Any, field: str = "pk") -> None:
        super().__init__(F(field), ids)

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        (key, _no_params), (ids, params) = map(compiler.compile, self.get_source_expressions())
        return f"{key} = ANY(ARRAY{ids})" if connection.vendor == "postgresql" else f"{key} IN {ids}", params


class RowComparison(Func):
    """`(a, b) < (1, 2)`, for which both databases seek on every column of an index."""

    output_field = ConditionField()

    def __init__(self, keys: Sequence[Any], operator: str, values: Sequence[Any]) -> None:
        super().__init__(*keys)
        self.operator, self.values = operator, tuple(values)

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        keys: list[Any] = self.get_source_expressions()
        compiled = [compiler.compile(key) for key in keys]
        params = [param for _, key_params in compiled for param in key_params]
        for key, value in zip(keys, self.values, strict=True):
            params.append(key.output_field.get_db_prep_value(value, connection))
        return f"({', '.join(sql for sql, _ in compiled)}) {self.operator} ({', '.join('%s' for _ in keys)})", params
