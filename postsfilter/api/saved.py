"""Saved filters."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import shapes
from postsfilter.api.base import ApiView, path_id
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import BodySerializer, SavedFilterFields, refuse_unknown
from postsfilter.confirmation import Unconfirmed
from postsfilter.errors import Conflict
from postsfilter.models import SavedFilter
from postsfilter.results.serializer import format_time
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.saved_filters.dependents import protecting_dependents

_TAGS = ["Saved filters"]
_ONE = {200: shapes.SAVED_FILTER}


class Precautions(BodySerializer):
    revision = serializers.IntegerField(required=False, help_text="Answer 409 unless the filter still has this one.")
    protect_dependents = serializers.BooleanField(
        required=False, help_text="Answer 409 if a saved filter, workflow or report would lose this filter."
    )


class SavedFilterChange(SavedFilterFields, Precautions):
    pass


def _as_json(saved: SavedFilter) -> dict[str, Any]:
    fields = {name: getattr(saved, name) for name in ("id", "name", "query", "shared", "revision")}
    return {**fields, "owner": saved.owner.username, "updated_at": format_time(saved.updated_at)}


class SavedFilterList(ApiView):
    @operation(
        "list_saved_filters",
        "List your own and shared ones",
        _TAGS,
        responses={200: shapes.record(results=shapes.many(shapes.SAVED_FILTER))},
    )
    def get(self, request: Request) -> Response:
        usable = self.guardian.saved_filters().select_related("owner").order_by("key", "id")
        return Response({"results": [_as_json(saved) for saved in usable]})

    @operation(
        "create_saved_filter", "Save a filter", _TAGS, request=SavedFilterFields, responses={201: shapes.SAVED_FILTER}
    )
    def post(self, request: Request) -> Response:
        return Response(_as_json(create_saved_filter(self.guardian, **self.body(SavedFilterFields))), 201)


class SavedFilterDetail(ApiView):
    @operation("get_saved_filter", "Get one", _TAGS, responses=_ONE)
    def get(self, request: Request, id: str) -> Response:
        return Response(_as_json(self.guardian.get(self.guardian.saved_filters(), path_id(id))))

    @operation("change_saved_filter", "Change one", _TAGS, request=SavedFilterChange, responses=_ONE)
    def patch(self, request: Request, id: str) -> Response:
        changes = self.body(SavedFilterChange, partial=True)
        with self._changing(path_id(id), changes.pop("protect_dependents", False)):
            return Response(_as_json(change_saved_filter(self.guardian, path_id(id), **changes)))

    @operation("delete_saved_filter", "Delete one", _TAGS, parameters=[Precautions], responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        with self._changing(path_id(id), self.given.get("protect_dependents", False)):
            delete_saved_filter(self.guardian, path_id(id), revision=self.given.get("revision"))
        return Response(status=204)

    def _read_parameters(self, request: Request) -> None:
        """A DELETE has no body, so its precautions are in the query string."""
        if request.method != "DELETE":
            super()._read_parameters(request)
            return
        refuse_unknown("parameter", request.query_params, list(Precautions().fields))
        precautions = Precautions(data=request.query_params.dict())
        precautions.is_valid(raise_exception=True)
        self.given = precautions.validated_data

    @contextmanager
    def _changing(self, saved_id: int, protect_dependents: bool) -> Iterator[None]:
        try:
            with protecting_dependents(self.guardian, saved_id) if protect_dependents else nullcontext():
                yield
        except Unconfirmed as error:
            raise Conflict(str(error)) from None
