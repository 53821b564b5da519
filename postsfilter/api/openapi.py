"""How the views describe themselves in the OpenAPI schema."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema

from postsfilter.api.filtersets import describe_filter_params
from postsfilter.api.idempotency import MAX_KEY_CHARACTERS
from postsfilter.api.policies import SessionAuthentication, TokenAuthentication
from postsfilter.api.response_schemas import RefusalSerializer
from postsfilter.api.serializers import FilterParamsSerializer
from postsfilter.permissions.guardian import Guardian

Method = TypeVar("Method", bound=Callable[..., Any])

_ERROR_DESCRIPTIONS = {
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


class ApiSchema(AutoSchema):
    def is_excluded(self) -> bool:
        """Keep our views out of a host's own schema. Only our schema view puts a guardian on the request."""
        return not isinstance(getattr(self.view.request, "guardian", None), Guardian)

    def get_override_parameters(self) -> list[Any]:
        view: Any = self.view
        if self.method != "GET":
            return [_IDEMPOTENCY_KEY]
        if not issubclass(view.params_serializer, FilterParamsSerializer):
            return [view.params_serializer]
        # The schema lists only the filters that its reader may use.
        descriptions = describe_filter_params(view.request.guardian).items()
        return [view.params_serializer, *(OpenApiParameter(name, description=text) for name, text in descriptions)]


def operation(
    name: str, summary: str, tag: str, response: Any, request: Any = None, **kwargs: Any
) -> Callable[[Method], Method]:
    """`extend_schema`, with the error responses added. `response` is that of status 200, or a dict by status."""
    successes = response if isinstance(response, dict) else {200: response}

    def decorate(method: Method) -> Method:
        responses = successes | {
            code: OpenApiResponse(RefusalSerializer, description)
            for code, description in _ERROR_DESCRIPTIONS.items()
            if method.__name__ != "get" or code not in (409, 413, 415)
        }
        # Without this, `extend_schema` would build on the host's default schema class.
        method.kwargs = {"schema": ApiSchema}  # type: ignore[attr-defined]
        return extend_schema(name, request=request, responses=responses, summary=summary, tags=[tag], **kwargs)(method)

    return decorate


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
