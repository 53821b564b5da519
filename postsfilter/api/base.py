"""The base class of every API view."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from django.http import HttpResponseBase
from django.utils.cache import add_never_cache_headers
from django.utils.functional import cached_property
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder
from rest_framework.views import APIView

from postsfilter.api import idempotency, policies
from postsfilter.api.cors import allow_named_origins
from postsfilter.api.errors import exception_handler
from postsfilter.api.filtersets import PostFilterSet, get_filter_params
from postsfilter.api.openapi import ApiSchema
from postsfilter.api.serializers import BodySerializer, FilterParamsSerializer, QueryStringSerializer, refuse_unknown
from postsfilter.auth.viewers import impersonate
from postsfilter.db.connection import without_request_transaction
from postsfilter.db.timeouts import time_limit
from postsfilter.discourse import notices
from postsfilter.discourse.status import get_mirror_status
from postsfilter.errors import InvalidInput
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search import parse_search
from postsfilter.results.serializer import serialize_posts


class _JSONParser(parsers.JSONParser):
    strict = True

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise exceptions.ParseError("The JSON nests too deep.") from None


class _JSONRenderer(renderers.JSONRenderer):
    # An error may quote half of a surrogate pair, which UTF-8 cannot encode.
    ensure_ascii = True
    compact = strict = True


class ApiView(APIView):
    # Every DRF policy is set here, so that a host's REST_FRAMEWORK setting has no effect on the API.
    authentication_classes = (policies.TokenAuthentication, policies.SessionAuthentication)
    throttle_classes = (policies.RequestThrottle,)
    permission_classes: tuple[Any, ...] = (
        policies.IsLoggedInOrPublicRead,
        policies.TokenHasScope,
        policies.BodyIsWithinLimit,
    )
    parser_classes = (_JSONParser,)
    renderer_classes = (_JSONRenderer,)
    content_negotiation_class = negotiation.DefaultContentNegotiation
    versioning_class = None
    metadata_class = None
    schema = ApiSchema()

    # Validates a GET's query string into `params`. Other methods take no query string.
    params_serializer: type[QueryStringSerializer] = QueryStringSerializer
    # Whether `get` applies the query time limit itself.
    limits_own_time = False
    # The scope that a token needs, if it is not read for a GET and write for any other method.
    token_scope = ""
    params: dict[str, Any]
    guardian: Guardian

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Any:
        return without_request_transaction(allow_named_origins(super().as_view(**initkwargs)))

    def get_exception_handler(self) -> Callable[..., Response | None]:
        return exception_handler

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Unlike DRF's, this always picks JSON, and throttles first, so that refused requests are counted too."""
        request.accepted_renderer, request.accepted_media_type = _JSONRenderer(), _JSONRenderer.media_type
        try:
            self.perform_authentication(request)
        except exceptions.AuthenticationFailed:
            self.check_throttles(request)
            raise
        self.check_throttles(request)
        self.guardian = request.auth[1] if isinstance(request.auth, tuple) else Guardian(request.user).snapshot()
        self.check_permissions(request)
        self.validate_params(request)

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """Put reads under the query time limit, and make writes honour an Idempotency-Key."""
        if hasattr(self, "get") and not self.limits_own_time:
            self.get = self.head = time_limit()(self.get)  # type: ignore[has-type]
        name = request.method.lower()
        if "Idempotency-Key" in request.headers and name in ("post", "put", "patch", "delete") and hasattr(self, name):
            setattr(self, name, partial(self._write_once, getattr(self, name)))
        response = super().dispatch(request, *args, **kwargs)
        add_never_cache_headers(response)
        if response.status_code < 400 and (status := get_mirror_status(self.guardian.access.forum)):
            response[notices.HEADER] = notices.format_header(status)
        return response

    def _write_once(self, handler: Callable[..., Response], request: Request, **kwargs: Any) -> Response:
        key = request.headers["Idempotency-Key"]
        if not 0 < len(key) <= idempotency.MAX_KEY_CHARACTERS:
            raise InvalidInput(f"An Idempotency-Key has from 1 to {idempotency.MAX_KEY_CHARACTERS} characters.")
        return idempotency.serve_once(
            idempotency.digest(policies.get_caller_id(request), key),
            idempotency.digest(request.method, request.get_full_path(), self._data),
            partial(handler, request, **kwargs),
            record=_record_response,
            replay=lambda recorded: self.replay(json.loads(recorded[1]), status=recorded[0]),
        )

    def replay(self, data: Any, status: int) -> Response:
        """Answer a repeated write. A view that returns a post must override this to read it through the guardian."""
        return Response(data, status)

    def validate_params(self, request: Request) -> None:
        """Set `params`, and switch to the actor that `as` names. Unknown parameters are refused."""
        query = request.query_params
        if request.method not in policies.READ_METHODS:
            refuse_unknown("parameter", query, ())
            return
        serializer = self.params_serializer(data=query.dict())
        if repeated := [name for name in query if name in serializer.fields and len(query.getlist(name)) > 1]:
            raise InvalidInput(f"The parameter {repeated[0]} may be given only once.")
        serializer.is_valid(raise_exception=True)
        self.params = serializer.validated_data
        self.guardian = impersonate(self.guardian, self.params.get("as"))
        has_filters = isinstance(serializer, FilterParamsSerializer) and not query.keys() <= serializer.fields.keys()
        filter_params = get_filter_params(self.guardian) if has_filters else ()
        refuse_unknown("parameter", query, [*serializer.fields, *filter_params])

    @cached_property
    def posts_filter(self) -> PostsFilter:
        """The filter that the query string describes."""
        data = self.request.query_params.copy()
        data["include_subcategories"] = str(self.params["include_subcategories"])
        filterset = PostFilterSet(data, guardian=self.guardian)
        query = filterset.to_query()
        # A plugin's filter called `search` keeps its parameter.
        if "search" in self.params and "search" not in filterset.options:
            query = parse_search(self.params["search"], self.guardian, within=query)
        return PostsFilter(query, self.guardian, now=self.params.get("now"), timezone=self.params.get("timezone"))

    @property
    def body_options(self) -> dict[str, bool]:
        return {name: self.params[name] for name in ("include_raw", "include_cooked")}

    @property
    def searched_query(self) -> dict[str, str]:
        """For the response to a request with `search`: the query that ran."""
        return {"query": str(self.posts_filter.query)} if "search" in self.params else {}

    def page_url(self, cursor: str | None) -> str | None:
        """This request's URL with another cursor, or None without one."""
        query = self.request.query_params.copy()
        query["cursor"] = cursor or ""
        return cursor and f"{self.request.build_absolute_uri(self.request.path)}?{query.urlencode()}"

    def serialize(self, posts: list[Post], **options: bool) -> list[dict[str, Any]]:
        # After a write, permissions are read again, because the write may have created the actor's member.
        guardian = self.guardian if self.request.method in policies.READ_METHODS else self.guardian.without_snapshot()
        return serialize_posts(posts, guardian, default_base_url=self.request.build_absolute_uri("/"), **options)

    @property
    def _data(self) -> Any:
        request = self.request._request
        if not request.META.get("CONTENT_LENGTH"):
            # DRF would take a chunked body for an empty one.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        return self.request.data

    def validate_body(self, serializer_class: type[BodySerializer], partial: bool = False) -> dict[str, Any]:
        serializer = serializer_class(data=self._data, partial=partial)
        if partial and not self._data:
            raise InvalidInput("The body names nothing to change.")
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


def _record_response(response: HttpResponseBase) -> list[Any] | None:
    """The body is stored as text, because PostgreSQL's JSON cannot hold every character. A stream is not stored."""
    if not isinstance(response, Response):
        return None
    return [response.status_code, json.dumps(response.data, cls=JSONEncoder)]
