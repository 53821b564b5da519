"""Evaluates a permission rule on values that are not in the database, such as those that a post had earlier."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from django.db.models import Field, Model, Q
from django.db.models.expressions import RawSQL

from postsfilter.db.internals import split_q

Predicate = Callable[[Mapping[str, Any]], bool]


def as_predicate(model: type[Model], rule: Q) -> Predicate:
    """Turn a rule over the model's own columns into a function of a row, which maps attnames to values.

    A rule of a form that this does not know raises an error, so that it can never admit a row by mistake.
    """
    connector, is_negated, children = split_q(rule)
    if is_negated or connector not in (Q.AND, Q.OR):
        raise NotImplementedError(f"Only the database can evaluate {rule}.")
    tests = [as_predicate(model, child) if isinstance(child, Q) else _lookup(model, *child) for child in children]
    combine = all if connector == Q.AND else any
    return lambda row: combine(test(row) for test in tests)


def _lookup(model: type[Model], path: str, value: Any) -> Predicate:
    name, _, lookup = path.partition("__")
    column = cast("Field[Any, Any]", model._meta.pk if name == "pk" else model._meta.get_field(name)).attname
    if lookup == "":
        return lambda row: bool(row[column] == value)
    if lookup == "isnull":
        return lambda row: (row[column] is None) == bool(value)
    if lookup == "in":
        # `in_ids` writes its ids into the SQL.
        allowed = set(map(int, value.sql.split(",")) if isinstance(value, RawSQL) else value)
        return lambda row: row[column] in allowed
    raise NotImplementedError(f"Only the database can evaluate {path}.")
