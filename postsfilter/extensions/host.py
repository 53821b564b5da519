"""The types behind `registry.add_host_forum`, with which a project declares its own models to be the forum."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from django.db.models import Model, QuerySet

# The value of `Forum.live_source` while the database mirrors a host's models.
HOST_SOURCE = "models"


class Audience(Enum):
    EVERYONE = "everyone"


# Public has a word of its own, so that a function which forgets to return reveals nothing.
EVERYONE = Audience.EVERYONE


# Models or relation paths. A mapping gives the columns that matter in each: None is all, and [] is none, so that only
# new and deleted rows count.
Watch = Iterable[Any] | Mapping[Any, Iterable[str] | None]


def _columns_by_target(watch: Watch) -> dict[Any, tuple[str, ...] | None]:
    if isinstance(watch, Mapping):
        return {target: None if columns is None else tuple(columns) for target, columns in watch.items()}
    return dict.fromkeys([watch] if isinstance(watch, str | type) else watch)


class FromModel:
    """One kind of record, made from the rows of a model or queryset. A row that leaves the queryset is deleted.

    Each field is a field path, a function of the row, or a constant that is not a string. `watch` names what
    the functions and the queryset's filters read besides the row, as relation paths. For groups, categories and tags
    it may also hold models.
    """

    def __init__(self, rows: type[Model] | QuerySet[Any], /, *, watch: Watch = (), **fields: Any) -> None:
        self.queryset: QuerySet[Any] = rows._default_manager.all() if isinstance(rows, type) else rows.all()
        self.watch = _columns_by_target(watch)
        self.fields = fields

    def get_queryset(self) -> QuerySet[Any]:
        """Return the rows. Override this if they depend on the time, or on a setting."""
        return self.queryset.all()


class Computed:
    """All the groups, categories or tags, as a function yields them. It runs again when a watched model changes."""

    def __init__(self, function: Callable[[], Iterable[Mapping[str, Any]]], *, watch: Watch) -> None:
        self.function = function
        self.watch = _columns_by_target(watch)


@dataclass(frozen=True)
class PostLocation:
    """What a post's URL can be made from without a query. The ids are the host's primary keys."""

    id: int
    number: int
    topic_id: int
    topic_slug: str
    category_id: int | None
    category_slug: str


class HostForum:
    """How a project's models map to the forum. Subclass it, and give an instance to `registry.add_host_forum`."""

    name: str = ""
    login_required: bool = False
    logged_in_group: int | None = None
    restricts_admins: bool = False

    members: FromModel
    groups: FromModel | Computed | None = None
    categories: FromModel | Computed | None = None
    tags: FromModel | Computed | None = None
    topics: FromModel
    posts: FromModel

    def post_url(self, post: PostLocation) -> str | None:
        """Return the path or URL of the host's page for a post. None links to PostsFilter's own page."""
        return None
