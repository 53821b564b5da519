"""Ways to write conditions that stay inside SQLite's limits, however large the query."""

from collections.abc import Iterable, Sequence

from django.db.models import BooleanField, ExpressionWrapper, Q
from django.db.models.expressions import RawSQL

_WIDEST_OR = 50


def never() -> Q:
    return Q(pk__in=[])


def among(field: str, ids: Iterable[int]) -> Q:
    """`field IN (ids)`, with the ids written out: a statement may have only so many parameters."""
    listed = ",".join(str(int(number)) for number in sorted(ids))
    return Q(**{f"{field}__in": RawSQL(listed, [])}) if listed else never()


def either(conditions: Sequence[Q]) -> Q:
    """OR, in parenthesised runs: each OR of a flat run adds to an expression depth of at most 1,000."""
    if len(conditions) <= _WIDEST_OR:
        return Q(*conditions, _connector=Q.OR) if conditions else never()
    runs = (conditions[start : start + _WIDEST_OR] for start in range(0, len(conditions), _WIDEST_OR))
    return either([Q(ExpressionWrapper(either(run), BooleanField())) for run in runs])
