"""How the views describe themselves in the OpenAPI schema."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, extend_schema

from postsfilter.api import shapes
from postsfilter.api.authentication import SessionAuthentication, TokenAuthentication
from postsfilter.api.filtersets import filter_parameters
from postsfilter.api.idempotency import MAX_KEY_CHARACTERS
from postsfilter.api.parameters import FilterParameters
from postsfilter.permissions.guardian import Guardian

Method = TypeVar("Method", bound=Callable[..., Any])

_REFUSALS = {
    400: "A bad query, parameter or body.",
    401: "No valid token or session.",
    403: "The actor may not do this.",
    404: "It is missing, or hidden from the actor.",
    409: "It has changed meanwhile, or is in the wrong state.",
    413: "The body is too large.",
    415: "The body is not JSON.",
    422: "The query was stopped at the time limit.",
    429: "Too many requests. Retry-After says how long to wait.",
}
_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARACTERS},
    OpenApiParameter.HEADER,
    description="For a day, a repeat of the request with the same key gets the first answer and changes nothing.",
)


class Schema(AutoSchema):
    def is_excluded(self) -> bool:
        """From a host's own schema, which lacks our components. Only our schema view sets the guardian."""
        return not isinstance(getattr(self.view.request, "guardian", None), Guardian)

    def get_override_parameters(self) -> list[Any]:
        view: Any = self.view
        if self.method != "GET":
            return [_IDEMPOTENCY_KEY]
        if not issubclass(view.parameters, FilterParameters):
            return [view.parameters]
        # The schema lists the filters of whoever asks for it.
        options = filter_parameters(view.request.guardian)
        return [view.parameters, *(_parameter(name, option) for name, option in options.items())]

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refusals = {
            str(status): {"description": description, "content": {"application/json": {"schema": shapes.REFUSAL}}}
            for status, description in _REFUSALS.items()
            if self.method != "GET" or status not in (409, 413, 415)
        }
        return super()._get_response_bodies(direction) | refusals


def operation(name: str, summary: str, tags: list[str], **details: Any) -> Callable[[Method], Method]:
    """`extend_schema`, on top of our schema class instead of the host's default."""

    def decorate(method: Method) -> Method:
        method.kwargs = {"schema": Schema}  # type: ignore[attr-defined]
        return extend_schema(operation_id=name, summary=summary, tags=tags, **details)(method)

    return decorate


def _parameter(name: str, option: dict[str, Any]) -> OpenApiParameter:
    if name != option["key"]:
        opposite = "The opposite of" if name.startswith("exclude_") else "The same as"
        return OpenApiParameter(name, description=f"{opposite} `{option['key']}`.")
    choices = f" Takes {', '.join(option['choices'])}." if option["choices"] else ""
    return OpenApiParameter(name, description=option["description"] + choices)


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "apiKey", "in": "header", "name": "Authorization", "description": "`Token KEY`"}


class SessionScheme(OpenApiAuthenticationExtension):
    target_class = SessionAuthentication
    name = "session"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": settings.SESSION_COOKIE_NAME}
