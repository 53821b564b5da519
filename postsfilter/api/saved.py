"""Saved filters."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import shapes
from postsfilter.api.base import View, path_id
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import SavedFilterFields
from postsfilter.models import SavedFilter
from postsfilter.saved_filters import change_saved_filter, create_saved_filter, delete_saved_filter
from postsfilter.serializer import format_time

_TAGS = ["Saved filters"]
_ONE = {200: shapes.SAVED_FILTER}


def _as_json(saved: SavedFilter) -> dict[str, Any]:
    fields = {name: getattr(saved, name) for name in ("id", "name", "query", "shared")}
    return {**fields, "owner": saved.owner.username, "updated_at": format_time(saved.updated_at)}


class SavedFilterList(View):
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


class SavedFilterDetail(View):
    @operation("get_saved_filter", "Get one", _TAGS, responses=_ONE)
    def get(self, request: Request, id: str) -> Response:
        return Response(_as_json(self.guardian.get(self.guardian.saved_filters(), path_id(id))))

    @operation("change_saved_filter", "Change one", _TAGS, request=SavedFilterFields, responses=_ONE)
    def patch(self, request: Request, id: str) -> Response:
        changes = self.body(SavedFilterFields, partial=True)
        return Response(_as_json(change_saved_filter(self.guardian, path_id(id), **changes)))

    @operation("delete_saved_filter", "Delete one", _TAGS, responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        delete_saved_filter(self.guardian, path_id(id))
        return Response(status=204)
