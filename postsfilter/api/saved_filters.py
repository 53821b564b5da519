"""Views of saved filters."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import SavedFilterSerializer, list_serializer
from postsfilter.api.serializers import (
    SafeguardsSerializer,
    SavedFilterChangeSerializer,
    SavedFilterFieldsSerializer,
    parse_path_id,
    refuse_unknown,
)
from postsfilter.confirmation import Unconfirmed
from postsfilter.errors import Conflict
from postsfilter.models import SavedFilter
from postsfilter.results.serializer import format_time
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.saved_filters.dependents import protecting_dependents

_TAG = "Saved filters"


def _serialize(saved: SavedFilter) -> dict[str, Any]:
    fields = {name: getattr(saved, name) for name in ("id", "name", "query", "shared", "revision")}
    return {**fields, "owner": saved.owner.username, "updated_at": format_time(saved.updated_at)}


class SavedFilterListView(ApiView):
    @operation("list_saved_filters", "List your own and shared ones", _TAG, list_serializer(SavedFilterSerializer))
    def get(self, request: Request) -> Response:
        visible = self.guardian.saved_filters().select_related("owner").order_by("key", "id")
        return Response({"results": [_serialize(saved) for saved in visible]})

    @operation("create_saved_filter", "Save a filter", _TAG, {201: SavedFilterSerializer}, SavedFilterFieldsSerializer)
    def post(self, request: Request) -> Response:
        saved = create_saved_filter(self.guardian, **self.validate_body(SavedFilterFieldsSerializer))
        return Response(_serialize(saved), 201)


class SavedFilterDetailView(ApiView):
    @operation("get_saved_filter", "Get one", _TAG, SavedFilterSerializer)
    def get(self, request: Request, id: str) -> Response:
        return Response(_serialize(self.guardian.get(self.guardian.saved_filters(), parse_path_id(id))))

    @operation("change_saved_filter", "Change one", _TAG, SavedFilterSerializer, SavedFilterChangeSerializer)
    def patch(self, request: Request, id: str) -> Response:
        changes = self.validate_body(SavedFilterChangeSerializer, partial=True)
        with self._check_dependents(parse_path_id(id), changes.pop("protect_dependents", False)):
            return Response(_serialize(change_saved_filter(self.guardian, parse_path_id(id), **changes)))

    @operation("delete_saved_filter", "Delete one", _TAG, {204: None}, parameters=[SafeguardsSerializer])
    def delete(self, request: Request, id: str) -> Response:
        with self._check_dependents(parse_path_id(id), self.params.get("protect_dependents", False)):
            delete_saved_filter(self.guardian, parse_path_id(id), revision=self.params.get("revision"))
        return Response(status=204)

    def validate_params(self, request: Request) -> None:
        """A DELETE has no body, so its safeguards are in the query string."""
        if request.method != "DELETE":
            super().validate_params(request)
            return
        serializer = SafeguardsSerializer(data=request.query_params.dict())
        refuse_unknown("parameter", request.query_params, list(serializer.fields))
        serializer.is_valid(raise_exception=True)
        self.params = serializer.validated_data

    @contextmanager
    def _check_dependents(self, saved_id: int, protect_dependents: bool) -> Iterator[None]:
        try:
            with protecting_dependents(self.guardian, saved_id) if protect_dependents else nullcontext():
                yield
        except Unconfirmed as error:
            raise Conflict(str(error)) from None
