"""Every refusal has one shape: {"errors": [{"message", "fragment", "start", "end", "suggestion"}]}."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.exceptions import SuspiciousOperation
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings

from postsfilter.auth.rate_limits import RateLimited
from postsfilter.db.timeouts import QueryTimeout
from postsfilter.errors import Conflict, InvalidParts, NotAllowed, NotFound, PostsFilterError
from postsfilter.language import InvalidFilter, Problem


class BodyTooLarge(PostsFilterError):
    pass


STATUSES: dict[type[Exception], int] = {
    NotAllowed: 403,
    NotFound: 404,
    Conflict: 409,
    BodyTooLarge: 413,
    QueryTimeout: 422,
    RateLimited: 429,
}


def errors_body(*problems: Problem) -> dict[str, Any]:
    return {"errors": [asdict(problem) for problem in problems]}


def error_response(error: Exception, _: object = None) -> Response | None:
    """The answer to an error that is the client's to mend. None for any other."""
    if isinstance(error, InvalidFilter | InvalidParts):
        return Response(errors_body(*error.errors), 400)
    if isinstance(error, PostsFilterError | SuspiciousOperation):
        headers = {"Retry-After": str(error.wait_seconds)} if isinstance(error, RateLimited) else None
        return Response(errors_body(Problem(str(error))), STATUSES.get(type(error), 400), headers=headers)
    if isinstance(error, exceptions.APIException):
        headers = {"WWW-Authenticate": "Token"} if error.status_code == 401 else None
        return Response(errors_body(*_flattened(error.detail, "")), error.status_code, headers=headers)
    return None


def _flattened(detail: Any, field: str) -> Iterator[Problem]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _flattened(inner, field or ("" if name == api_settings.NON_FIELD_ERRORS_KEY else str(name)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flattened(inner, field)
    else:
        yield Problem(f"{field}: {detail}" if field else str(detail), field)
