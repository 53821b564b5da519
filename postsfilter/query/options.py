"""Lists the filters and directives that an actor may use, as plain data for forms and API clients."""

from typing import Any

from postsfilter.extensions.registry import registry
from postsfilter.permissions.guardian import Guardian


def option_info(guardian: Guardian | None = None) -> list[dict[str, Any]]:
    filters = [
        {
            "key": filter_.name,
            "label": filter_.label,
            "value_type": filter_.value_type,
            "choices": list(filter_.choices),
            "description": filter_.description,
            "examples": list(filter_.examples),
            "aliases": list(filter_.aliases),
            "prefixes": ["-", "exclude_", "=", "-=", "=-"] if filter_.accepts_exact else ["-", "exclude_"],
            "directive": False,
            "plugin": filter_.name not in registry.built_in_keys,
        }
        for filter_ in registry.enabled_filters((guardian or Guardian()).snapshot())
    ]
    order = {
        "key": "order",
        "label": "Order",
        "value_type": "choice",
        "choices": list(registry.orders),
        "description": "The order of the results. The last one in a query wins.",
        "examples": ["order:likes"],
    }
    max_results = {
        "key": "max_results",
        "label": "Most results",
        "value_type": "integer",
        "choices": [],
        "description": "At most this many posts. The smallest limit wins.",
        "examples": ["max_results:20"],
    }
    directive = {"aliases": [], "prefixes": [], "directive": True, "plugin": False}
    return [*filters, {**order, **directive}, {**max_results, **directive}]
