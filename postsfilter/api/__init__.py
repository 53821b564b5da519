"""The REST API. Each view sets its own authentication and permissions, and inherits none from the host."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from postsfilter.api.errors import errors_body
from postsfilter.api.response_schemas import ProblemSerializer, ResponseSerializer, list_serializer
from postsfilter.api.serializers import (
    BodySerializer,
    IsoTimeField,
    QueryStringSerializer,
    QueryTextField,
    parse_path_id,
)

if TYPE_CHECKING:
    from postsfilter.api.base import ApiView
    from postsfilter.api.openapi import operation

__all__ = [
    "ApiView",
    "BodySerializer",
    "IsoTimeField",
    "ProblemSerializer",
    "QueryStringSerializer",
    "QueryTextField",
    "ResponseSerializer",
    "errors_body",
    "list_serializer",
    "operation",
    "parse_path_id",
]

# These load on first use. They need DRF's generic views, which import this package if a host's
# DEFAULT_FILTER_BACKENDS names `PostsFilterBackend`.
_LAZY = {"ApiView": "base", "operation": "openapi"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
