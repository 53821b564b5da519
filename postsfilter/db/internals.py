"""Every use of the ORM's private API. Look here first when a new version of Django breaks something."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from django.db.models import ExpressionWrapper, ForeignKey, Model, Q, QuerySet
from django.db.models.sql.compiler import SQLCompiler as SQLCompiler

ModelT = TypeVar("ModelT", bound=Model)


def compile_where(queryset: QuerySet[Any]) -> tuple[str, Sequence[Any]]:
    """The WHERE clause and its parameters. Raises EmptyResultSet or FullResultSet if the clause is constant."""
    sql, params = queryset.query.get_compiler(queryset.db).compile(queryset.query.where)
    return sql, params


def compile_select(queryset: QuerySet[Any, Any]) -> tuple[str, Sequence[Any], list[Any]]:
    """The whole statement, its parameters, and the expressions that it selects. May raise EmptyResultSet."""
    compiler = queryset.query.clone().get_compiler(queryset.db)
    sql, params = compiler.as_sql()
    return sql, params, [expression for expression, _, _ in compiler.select]


def convert_rows(queryset: QuerySet[Any, Any], database: str, selected: list[Any], rows: list[Any]) -> list[Any]:
    """Convert a cursor's values to Python's, as the ORM would. `selected` comes from `compile_select`."""
    compiler: Any = queryset.query.get_compiler(database)
    converters = compiler.get_converters(selected)
    return list(compiler.apply_converters(rows, converters)) if converters else rows


def instance_builder(model: type[ModelT], database: str, names: list[str]) -> Callable[[Sequence[Any]], ModelT]:
    """A function that makes an instance from a row. `names` must be in the model's order; other fields are deferred."""
    return partial(model.from_db, database, names)


def related_setter(field: "ForeignKey[Any, Any]") -> Callable[[Any, Any], None]:
    """A function that attaches a related object to an instance, as `select_related` does."""
    return field.set_cached_value


def is_sliced_or_values(queryset: QuerySet[Any, Any]) -> bool:
    return bool(queryset.query.is_sliced or queryset.query.values_select)


def has_annotation(queryset: QuerySet[Any], name: str) -> bool:
    return name in queryset.query.annotations


def split_q(test: Q) -> tuple[str, bool, list[Any]]:
    """Its connector, whether it is negated, and its children: each is a Q, an expression, or a lookup and its value."""
    return test.connector, test.negated, test.children


def as_filterable(model: type[ModelT], queryset: QuerySet[ModelT]) -> QuerySet[ModelT]:
    """The same rows, in a queryset that can be filtered and ordered, defers no field, and repeats no row."""
    if not queryset.query.combinator:
        queryset = queryset.defer(None)
    query = queryset.query
    if query.is_sliced or query.combinator or query.distinct or len(query.alias_map) > 1:
        return model._default_manager.filter(pk__in=queryset.values("pk"))
    return queryset if query.standard_ordering else queryset.reverse()


def via_relation(relation: str, test: Q) -> Q:
    """Put `relation__` before each lookup in a test of the related model's own columns."""

    def prefixed(child: Any) -> Any:
        if isinstance(child, tuple):
            return f"{relation}__{child[0]}", child[1]
        if isinstance(child, ExpressionWrapper):
            return ExpressionWrapper(via_relation(relation, child.expression), child.output_field)
        return via_relation(relation, child)

    return Q(*map(prefixed, test.children), _connector=test.connector, _negated=test.negated)
