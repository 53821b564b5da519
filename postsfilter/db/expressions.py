"""Ways to write conditions that the ORM lacks, or that stay inside SQLite's limits however large the query."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, ExpressionWrapper, F, Func, Q
from django.db.models.expressions import RawSQL
from django.db.models.sql.compiler import SQLCompiler

from postsfilter.models.lookups import BareExact

_WIDEST_OR = 50

# A test in this form is made on each row that the database reaches, left to right, and never chooses an index.
ROW_BY_ROW = "CASE WHEN {} THEN TRUE ELSE FALSE END"
# PostgreSQL also expects few rows to pass this one, so it joins them by index and does not hash a whole table.
SELDOM_TRUE = "CASE WHEN {} THEN 1 ELSE 0 END = 1"


class ConditionField(BooleanField):
    """The output field of an expression that is a test."""


ConditionField.register_lookup(BareExact)


def match_nothing() -> Q:
    return Q(pk__in=[])


def in_ids(field: str, ids: Iterable[int]) -> Q:
    """`field IN (ids)`, with the ids written out: a statement may have only so many parameters."""
    listed = ",".join(str(int(number)) for number in sorted(ids))
    return Q(**{f"{field}__in": RawSQL(listed, [])}) if listed else match_nothing()


def or_all(conditions: Sequence[Q]) -> Q:
    """OR, in parenthesised runs: each OR of a flat run adds to an expression depth of at most 1,000."""
    if len(conditions) <= _WIDEST_OR:
        return Q(*conditions, _connector=Q.OR) if conditions else match_nothing()
    runs = (conditions[start : start + _WIDEST_OR] for start in range(0, len(conditions), _WIDEST_OR))
    return or_all([Q(ExpressionWrapper(or_all(run), ConditionField())) for run in runs])


def via_relation(relation: str, test: Q) -> Q:
    """A test of a model's own columns, as a test of the model that points at it."""
    children: list[Any] = []
    child: Any
    for child in test.children:
        if isinstance(child, tuple):
            children.append((f"{relation}__{child[0]}", child[1]))
        elif isinstance(child, ExpressionWrapper):
            children.append(ExpressionWrapper(via_relation(relation, child.expression), ConditionField()))
        else:
            children.append(via_relation(relation, child))
    return Q(*children, _connector=test.connector, _negated=test.negated)


def row_by_row(*tests: Q) -> Q:
    template = ROW_BY_ROW.format("%(expressions)s")
    return Q(Func(Q(*tests), template=template, output_field=ConditionField())) if any(tests) else Q()


class InSubquery(Func):
    """Whether the id is in a subquery, as the test that finds the rows. For IN, PostgreSQL may scan the whole table.

    Use it once in a statement, beside no test that has an index: as a mere filter, it is very slow.
    """

    output_field = ConditionField()

    def __init__(self, ids: Any, field: str = "pk") -> None:
        super().__init__(F(field), ids)

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        (key, _no_parameters), (ids, parameters) = map(compiler.compile, self.get_source_expressions())
        return f"{key} = ANY(ARRAY{ids})" if connection.vendor == "postgresql" else f"{key} IN {ids}", parameters


class RowComparison(Func):
    """`(a, b) < (1, 2)`, for which both databases seek on every column of an index."""

    output_field = ConditionField()

    def __init__(self, keys: Sequence[Any], operator: str, values: Sequence[Any]) -> None:
        super().__init__(*keys)
        self.operator, self.values = operator, tuple(values)

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any) -> Any:
        columns: list[Any] = self.get_source_expressions()
        compiled = [compiler.compile(column) for column in columns]
        names, params = ", ".join(sql for sql, _ in compiled), [param for _, params in compiled for param in params]
        values = [
            column.output_field.get_db_prep_value(value, connection)
            for column, value in zip(columns, self.values, strict=True)
        ]
        return f"({names}) {self.operator} ({', '.join(['%s'] * len(values))})", params + values
