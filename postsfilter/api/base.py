"""What every view of the API shares."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from django.http import HttpResponseBase
from django.utils.cache import add_never_cache_headers
from rest_framework import exceptions, parsers, renderers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder
from rest_framework.views import APIView

from postsfilter.api.authentication import SessionAuthentication, TokenAuthentication
from postsfilter.api.errors import BodyTooLarge, error_response
from postsfilter.api.filtersets import PostFilterSet, filter_parameters
from postsfilter.api.idempotency import MAX_KEY_CHARACTERS, digest, serve_once
from postsfilter.api.openapi import Schema
from postsfilter.api.parameters import BodySerializer, FilterParameters, QueryStringSerializer, refuse_unknown
from postsfilter.auth.rate_limits import REQUESTS, client_of
from postsfilter.auth.viewers import impersonate, may_use_site
from postsfilter.content.validation import BODY_TOO_LARGE, MAX_BODY_BYTES
from postsfilter.db.connection import without_request_transaction
from postsfilter.db.timeouts import time_limit
from postsfilter.errors import InvalidInput, NotFound
from postsfilter.language import BadValue
from postsfilter.language.numbers import parse_integer
from postsfilter.models import Post
from postsfilter.permissions.guardian import Guardian
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.serializer import serialize_posts

_WRITES = ("post", "put", "patch", "delete")


class _JSONParser(parsers.JSONParser):
    strict = True

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise exceptions.ParseError("The JSON nests too deep.") from None


class _JSONRenderer(renderers.JSONRenderer):
    # An error may quote half of a surrogate pair, which UTF-8 cannot hold.
    ensure_ascii = True
    compact = strict = True


class _AlwaysJSON(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class ApiView(APIView):
    authentication_classes = (TokenAuthentication, SessionAuthentication)
    permission_classes = ()
    throttle_classes = ()
    parser_classes = (_JSONParser,)
    renderer_classes = (_JSONRenderer,)
    content_negotiation_class = _AlwaysJSON
    versioning_class = None
    metadata_class = None
    schema = Schema()

    # What a GET's query string may hold. Other methods take none.
    parameters: type[QueryStringSerializer] = QueryStringSerializer
    guardian: Guardian
    given: dict[str, Any]

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Any:
        return without_request_transaction(super().as_view(**initkwargs))

    def get_exception_handler(self) -> Callable[..., Response | None]:
        return error_response

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        try:
            super().initial(request, *args, **kwargs)
        except exceptions.AuthenticationFailed:
            REQUESTS.count(client_of(request._request))
            raise
        token, caller = request.auth if isinstance(request.auth, tuple) else (None, Guardian(request.user).snapshot())
        client = f"token {token.pk}" if token else client_of(request._request)
        REQUESTS.count(client)
        if not may_use_site(caller) or not (self._is_read or caller.is_logged_in):
            raise exceptions.NotAuthenticated("Log in, or send the header Authorization: Token KEY.")
        declared_size = request.META.get("CONTENT_LENGTH") or "0"
        if declared_size.isdecimal() and float(declared_size) > MAX_BODY_BYTES:
            raise BodyTooLarge(BODY_TOO_LARGE)
        self.guardian, self._client = caller, client
        self.check_caller()
        self._read_parameters(request)

    def check_caller(self) -> None:
        """For a view that is not for everyone who is served."""

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if hasattr(self, "get"):
            self.get = self.head = time_limit()(self.get)  # type: ignore[has-type]
        method = request.method.lower()
        if "Idempotency-Key" in request.headers and method in _WRITES and hasattr(self, method):
            setattr(self, method, partial(self._write_once, getattr(self, method)))
        response = super().dispatch(request, *args, **kwargs)
        add_never_cache_headers(response)
        return response

    def _write_once(self, write: Callable[..., Response], request: Request, **path: Any) -> Response:
        key = request.headers["Idempotency-Key"]
        if not 0 < len(key) <= MAX_KEY_CHARACTERS:
            raise InvalidInput(f"An Idempotency-Key has from 1 to {MAX_KEY_CHARACTERS} characters.")
        return serve_once(
            digest(self._client, key),
            digest(request.method, request.get_full_path(), self._data),
            partial(write, request, **path),
            record=_recorded,
            replay=lambda answer: self.replay(json.loads(answer[1]), answer[0]),
        )

    def replay(self, data: Any, status: int) -> Response:
        """The answer to a repeated write. A view whose answer holds a post reads that again, through the guardian."""
        return Response(data, status)

    @property
    def _is_read(self) -> bool:
        return self.request.method in ("GET", "HEAD")

    def _read_parameters(self, request: Request) -> None:
        query = request.query_params
        if not self._is_read:
            refuse_unknown("parameter", query, ())
            return
        own = self.parameters(data=query.dict())
        if repeated := [name for name in query if name in own.fields and len(query.getlist(name)) > 1]:
            raise InvalidInput(f"The parameter {repeated[0]} may be given only once.")
        own.is_valid(raise_exception=True)
        self.given = own.validated_data
        self.guardian = impersonate(self.guardian, self.given.get("as"))
        filters = filter_parameters(self.guardian) if isinstance(own, FilterParameters) else ()
        refuse_unknown("parameter", query, [*own.fields, *filters])

    @cached_property
    def found(self) -> PostsFilter:
        """The filter that the query string describes."""
        data = self.request.query_params.copy()
        data["include_subcategories"] = str(self.given["include_subcategories"])
        query = PostFilterSet(data, guardian=self.guardian).to_query()
        return PostsFilter(query, self.guardian, now=self.given.get("now"), timezone=self.given.get("timezone"))

    def serialized(self, posts: Iterable[Post], **options: bool) -> list[dict[str, Any]]:
        """A write reads permissions afresh, as it may have made the actor's member."""
        guardian = self.guardian if self._is_read else self.guardian.current()
        return serialize_posts(posts, guardian, default_base_url=self.request.build_absolute_uri("/"), **options)

    @property
    def _data(self) -> Any:
        request = self.request._request
        if not request.META.get("CONTENT_LENGTH"):
            # REST framework would take a chunked body for an empty one.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        return self.request.data

    def body(self, shape: type[BodySerializer], partial: bool = False) -> dict[str, Any]:
        body = shape(data=self._data, partial=partial)
        if partial and not self._data:
            raise InvalidInput("The body names nothing to change.")
        body.is_valid(raise_exception=True)
        return dict(body.validated_data)


def _recorded(response: HttpResponseBase) -> list[Any] | None:
    """The body is kept as text, because PostgreSQL's JSON cannot hold every character. A stream is not kept."""
    if not isinstance(response, Response):
        return None
    return [response.status_code, json.dumps(response.data, cls=JSONEncoder)]


def path_id(text: str) -> int:
    try:
        return parse_integer(text)
    except BadValue as error:
        raise NotFound(f"Not found: the id {error}") from None
