"""Reading posts."""

from dataclasses import asdict
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter.api import parameters, shapes
from postsfilter.api.base import ApiView, path_id
from postsfilter.api.openapi import operation
from postsfilter.results.stats import compute_stats


def body_choice(view: ApiView) -> dict[str, bool]:
    return {name: view.given[name] for name in ("include_raw", "include_cooked")}


def _warnings(view: ApiView) -> list[dict[str, Any]]:
    return [asdict(warning) for warning in view.found.warnings]


class PostList(ApiView):
    parameters = parameters.ListParameters

    @operation("list_posts", "List posts", ["Posts"], responses={200: shapes.PAGE})
    def get(self, request: Request) -> Response:
        """Filters given as parameters are ANDed with `q`. Follow `next` until it is null."""
        page = self.found.page(self.given["limit"], self.given.get("cursor"))
        query = request.query_params.copy()
        query["cursor"] = page.next_cursor or ""
        following = page.next_cursor and f"{request.build_absolute_uri(request.path)}?{query.urlencode()}"
        results = self.serialized(page.posts, **body_choice(self))
        return Response({"results": results, "next": following, "warnings": _warnings(self)})


class PostDetail(ApiView):
    parameters = parameters.BodyChoice

    @operation("get_post", "Get a post", ["Posts"], responses={200: shapes.POST})
    def get(self, request: Request, id: str) -> Response:
        posts = self.serialized([self.guardian.get_post(path_id(id))], **body_choice(self))
        if not posts:
            raise self.guardian.not_found("post", id)
        return Response(posts[0])


class PostCount(ApiView):
    parameters = parameters.FilterParameters

    @operation("count_posts", "Count posts", ["Posts"], responses={200: shapes.COUNT})
    def get(self, request: Request) -> Response:
        """`warnings` is there only when there are some."""
        return Response({"count": self.found.count()} | ({"warnings": _warnings(self)} if self.found.warnings else {}))


class PostStats(ApiView):
    parameters = parameters.FilterParameters

    @operation("post_stats", "Sum up posts", ["Posts"], responses={200: shapes.STATS})
    def get(self, request: Request) -> Response:
        """Posts over time, and the top ten categories, tags and authors. Each `query` is narrowed to its entry."""
        return Response({**asdict(compute_stats(self.found)), "warnings": _warnings(self)})
