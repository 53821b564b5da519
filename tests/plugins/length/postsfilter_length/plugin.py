from django.db.models import Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

from postsfilter.plugins import parse_integer


def longer_than(values, context):
    shortest = min(parse_integer(value) for value in values)
    return Q(GreaterThan(Length("raw"), shortest))


def register(registry):
    registry.add_filter(
        "longer_than",
        longer_than,
        value_type="integer",
        description="Posts with more than this many characters.",
        examples=["longer_than:500"],
    )
