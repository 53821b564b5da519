"""The filters and directives that an actor may use, as plain data."""

from typing import Any

from postsfilter.extensions.orders import ORDERS
from postsfilter.extensions.registry import registry
from postsfilter.permissions.guardian import Guardian

_DIRECTIVES: list[dict[str, Any]] = [
    {
        "key": "order",
        "label": "Order",
        "value_type": "choice",
        "choices": list(ORDERS),
        "description": "The order of the results. The last one in a query wins.",
        "examples": ["order:likes"],
    },
    {
        "key": "max_results",
        "label": "Most results",
        "value_type": "integer",
        "choices": [],
        "description": "At most this many posts. The smallest limit wins.",
        "examples": ["max_results:20"],
    },
]


def option_info(guardian: Guardian | None = None) -> list[dict[str, Any]]:
    filters = [
        {
            "key": each.name,
            "label": each.label,
            "value_type": each.value_type,
            "choices": list(each.choices),
            "description": each.description,
            "examples": list(each.examples),
            "aliases": list(each.aliases),
            "prefixes": ["-", "exclude_", *(["=", "-=", "=-"] if each.accepts_exact else [])],
            "directive": False,
            "plugin": each.name not in registry.built_in_keys,
        }
        for each in registry.enabled_filters((guardian or Guardian()).snapshot())
    ]
    return filters + [
        {**each, "aliases": [], "prefixes": [], "directive": True, "plugin": False} for each in _DIRECTIVES
    ]
