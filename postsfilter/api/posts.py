"""Views that read posts."""

from dataclasses import asdict
from typing import Any

from django.http import StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import export, response_schemas, serializers
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.results.stats import compute_stats


def _list_warnings(view: ApiView) -> list[dict[str, Any]]:
    return [asdict(warning) for warning in view.posts_filter.warnings]


class PostListView(ApiView):
    params_serializer = serializers.ListParamsSerializer

    @operation("list_posts", "List posts", "Posts", response_schemas.PostPageSerializer)
    def get(self, request: Request) -> Response:
        """Filters given as parameters are ANDed with `q`. Follow `next` until it is null."""
        page = self.posts_filter.page(self.params["limit"], self.params.get("cursor"))
        results = self.serialize(page.posts, **self.body_options)
        body = {"results": results, "next": self.page_url(page.next_cursor), "warnings": _list_warnings(self)}
        return Response(body | self.searched_query)


class PostDetailView(ApiView):
    params_serializer = serializers.PostParamsSerializer

    @operation("get_post", "Get a post", "Posts", response_schemas.PostSerializer)
    def get(self, request: Request, id: str) -> Response:
        posts = self.serialize([self.guardian.get_post(serializers.parse_path_id(id))], **self.body_options)
        if not posts:
            raise self.guardian.not_found("post", id)
        return Response(posts[0])


class PostCountView(ApiView):
    params_serializer = serializers.FilterParamsSerializer

    @operation("count_posts", "Count posts", "Posts", response_schemas.CountSerializer)
    def get(self, request: Request) -> Response:
        """`warnings` is there only when there are some."""
        count, warnings = self.posts_filter.count(), _list_warnings(self)
        return Response({"count": count, **({"warnings": warnings} if warnings else {}), **self.searched_query})


class PostStatsView(ApiView):
    params_serializer = serializers.FilterParamsSerializer

    @operation("post_stats", "Sum up posts", "Posts", response_schemas.StatsSerializer)
    def get(self, request: Request) -> Response:
        """Posts over time, and the top ten categories, tags and authors. Each `query` is narrowed to its entry."""
        stats = asdict(compute_stats(self.posts_filter))
        return Response({**stats, "warnings": _list_warnings(self), **self.searched_query})


class PostExportView(ApiView):
    params_serializer = serializers.ExportParamsSerializer

    @operation("export_posts", "Export posts", "Posts", {(200, *export.MEDIA_TYPES.values()): str})
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every match, as CSV or JSON Lines. The header PostsFilter-Warnings counts the query's warnings."""
        options = {"bom": self.params["bom"], **self.body_options}
        return export.export_response(request._request, self.posts_filter, self.params["format"], **options)
