"""The plugin API. A plugin imports only from this module and from `postsfilter.models`."""

from postsfilter.changes import record, recording
from postsfilter.content.markup import to_markdown
from postsfilter.db.batches import batched
from postsfilter.errors import InvalidInput, NotAllowed
from postsfilter.extensions.actions import Action, ActionParameter, DiscourseCall, RemoteTarget
from postsfilter.extensions.conditions import Indexed, OnTopic
from postsfilter.extensions.filter import Context, ids_by_name, names_near, names_starting, one_of
from postsfilter.extensions.host import EVERYONE, Computed, FromModel, HostForum, PostLocation
from postsfilter.extensions.orders import Order
from postsfilter.extensions.registry import Registry
from postsfilter.extensions.sources import Importer, Source
from postsfilter.extensions.summary import Summary
from postsfilter.filters.people import find_members
from postsfilter.host import sync_host_forum
from postsfilter.language import BadValue, parse_date
from postsfilter.language.names import fold
from postsfilter.language.numbers import parse_integer, parse_range
from postsfilter.permissions.guardian import Guardian
from postsfilter.posting.posts import changing_post, changing_topic
from postsfilter.signals import changes_committed
from postsfilter.sources.errors import SourceError
from postsfilter.sources.loader.rows import sync_rows
from postsfilter.sources.records import Id
from postsfilter.sources.tables import Row, Tables

__all__ = [
    "EVERYONE",
    "Action",
    "ActionParameter",
    "BadValue",
    "Computed",
    "Context",
    "DiscourseCall",
    "FromModel",
    "Guardian",
    "HostForum",
    "Id",
    "Importer",
    "Indexed",
    "InvalidInput",
    "NotAllowed",
    "OnTopic",
    "Order",
    "PostLocation",
    "Registry",
    "RemoteTarget",
    "Row",
    "Source",
    "SourceError",
    "Summary",
    "Tables",
    "batched",
    "changes_committed",
    "changing_post",
    "changing_topic",
    "find_members",
    "fold",
    "ids_by_name",
    "names_near",
    "names_starting",
    "one_of",
    "parse_date",
    "parse_integer",
    "parse_range",
    "record",
    "recording",
    "sync_host_forum",
    "sync_rows",
    "to_markdown",
]
