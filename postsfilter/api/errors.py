"""Turning exceptions into error responses: {"errors": [{"message", "fragment", "start", "end", "suggestion"}]}."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.exceptions import SuspiciousOperation
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings

from postsfilter.auth.rate_limits import RateLimited
from postsfilter.db.timeouts import QueryTimeout
from postsfilter.errors import Conflict, NotAllowed, NotFound, PostsFilterError, ValidationErrors
from postsfilter.language import InvalidFilter, Problem
from postsfilter.results.feed import CursorExpired


class BodyTooLarge(PostsFilterError):
    pass


ERROR_STATUSES: dict[type[Exception], int] = {
    NotAllowed: 403,
    NotFound: 404,
    Conflict: 409,
    CursorExpired: 410,
    BodyTooLarge: 413,
    QueryTimeout: 422,
    RateLimited: 429,
}


def errors_body(*problems: Problem) -> dict[str, Any]:
    return {"errors": [asdict(problem) for problem in problems]}


def exception_handler(error: Exception, context: object) -> Response | None:
    """Answer an error that the client caused. For any other, return None, so that DRF raises it."""
    if isinstance(error, InvalidFilter | ValidationErrors):
        return Response(errors_body(*error.errors), 400)
    if isinstance(error, PostsFilterError | SuspiciousOperation):
        headers = {"Retry-After": str(error.wait_seconds)} if isinstance(error, RateLimited) else None
        return Response(errors_body(Problem(str(error))), ERROR_STATUSES.get(type(error), 400), headers=headers)
    if isinstance(error, exceptions.APIException):
        headers = {"WWW-Authenticate": "Token"} if error.status_code == 401 else None
        return Response(errors_body(*_flatten(error.detail, "")), error.status_code, headers=headers)
    return None


def _flatten(detail: Any, field: str) -> Iterator[Problem]:
    """Turn DRF's nested error details into problems, each named after its top-level field."""
    if isinstance(detail, dict):
        for name, child in detail.items():
            yield from _flatten(child, field or ("" if name == api_settings.NON_FIELD_ERRORS_KEY else str(name)))
    elif isinstance(detail, list):
        for child in detail:
            yield from _flatten(child, field)
    else:
        yield Problem(f"{field}: {detail}" if field else str(detail), field)
