"""The REST API. Each view sets its own authentication and permissions, and inherits none from the host."""

from postsfilter.api.base import ApiView, path_id
from postsfilter.api.errors import errors_body
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import BodySerializer, QueryStringSerializer, QueryTextField, read_time
from postsfilter.api.shapes import BOOLEAN, INTEGER, PROBLEMS, TEXT, TIME, many, or_null, record

__all__ = [
    "BOOLEAN",
    "INTEGER",
    "PROBLEMS",
    "TEXT",
    "TIME",
    "ApiView",
    "BodySerializer",
    "QueryStringSerializer",
    "QueryTextField",
    "errors_body",
    "many",
    "operation",
    "or_null",
    "path_id",
    "read_time",
    "record",
]
