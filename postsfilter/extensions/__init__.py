"""The registry, and the types of what can be added to it: filters, conditions, orders and fields."""

from postsfilter.extensions.conditions import HasText, TopicHasText
from postsfilter.extensions.filter import MAX_SUGGESTIONS, names_starting
from postsfilter.extensions.orders import ORDERS
from postsfilter.extensions.registry import registry

__all__ = ["MAX_SUGGESTIONS", "ORDERS", "HasText", "TopicHasText", "names_starting", "registry"]
