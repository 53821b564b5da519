"""The view of the change feed."""

from drf_spectacular.utils import OpenApiResponse
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import ChangePageSerializer, RefusalSerializer
from postsfilter.api.serializers import ChangeParamsSerializer
from postsfilter.results.feed import read_changes

_EXPIRED = OpenApiResponse(RefusalSerializer, "The cursor has expired. Drop your copy, and start again without one.")


class ChangeListView(ApiView):
    params_serializer = ChangeParamsSerializer
    limits_own_time = True

    @operation("list_changes", "List changes", "Posts", {200: ChangePageSerializer, 410: _EXPIRED})
    def get(self, request: Request) -> Response:
        """What to store and remove to keep a copy of the posts that you may see. Ask again at once if `has_more`."""
        options = {name: value for name, value in self.params.items() if name != "as"}
        page = read_changes(self.guardian, default_base_url=request.build_absolute_uri("/"), **options)
        return Response({"results": page.results, "cursor": page.cursor, "has_more": page.has_more})
