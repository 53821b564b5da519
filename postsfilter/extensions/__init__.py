"""The registry, and the types of what can be added to it: filters, orders, fields, sources and templates."""

from postsfilter.extensions.actions import Action, ActionParameter, DiscourseCall
from postsfilter.extensions.conditions import CloseInMeaning, HasCharacters, HasText, TopicHasText
from postsfilter.extensions.filter import MAX_SUGGESTIONS, names_starting
from postsfilter.extensions.orders import ORDERS
from postsfilter.extensions.registry import Registry, registry
from postsfilter.extensions.templates import Template
