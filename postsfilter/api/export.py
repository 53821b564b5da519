"""Every match as a file, streamed a page at a time."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from rest_framework.request import Request

from postsfilter.api import parameters, shapes
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.posts import body_choice
from postsfilter.db.timeouts import time_limit
from postsfilter.models import Post
from postsfilter.query.posts_filter import Page, PostsFilter
from postsfilter.results import formats
from postsfilter.results.serializer import serialize_posts

PAGE_SIZE = 200
_CHUNK_CHARACTERS = 64_000
_CSV, _JSON_LINES = "text/csv", "application/x-ndjson"


class PostExport(ApiView):
    parameters = parameters.ExportParameters

    @operation(
        "export_posts", "Export posts", ["Posts"], responses={(200, _CSV): shapes.TEXT, (200, _JSON_LINES): shapes.TEXT}
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every match, as CSV or JSON Lines. The header PostsFilter-Warnings counts the query's warnings."""
        return export_response(
            request._request, self.found, self.given["format"], bom=self.given["bom"], **body_choice(self)
        )


def export_response(
    request: HttpRequest,
    found: PostsFilter,
    format: str,
    *,
    bom: bool = False,
    include_raw: bool = True,
    include_cooked: bool = True,
) -> StreamingHttpResponse:
    """The first page is read at once, while a bad or slow query can still be refused with a status."""
    base_url = request.build_absolute_uri("/")
    posts = (
        post
        for page in _pages_from(found.page(PAGE_SIZE), found)
        for post in serialize_posts(
            page, found.guardian, include_raw=include_raw, include_cooked=include_cooked, default_base_url=base_url
        )
    )
    is_csv = format == "csv"
    left_out = [name for name, wanted in (("raw", include_raw), ("cooked", include_cooked)) if not wanted]
    chunks = _joined(formats.as_csv(posts, left_out, bom) if is_csv else formats.as_jsonl(posts))
    return StreamingHttpResponse(
        # Under ASGI, Django would first read a plain iterator to its end.
        _one_at_a_time(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=f"{_CSV if is_csv else _JSON_LINES}; charset=utf-8",
        headers={
            "Content-Disposition": f'attachment; filename="posts.{format}"',
            "PostsFilter-Warnings": str(len(found.warnings)),
        },
    )


def _pages_from(page: Page, found: PostsFilter) -> Iterator[list[Post]]:
    yield page.posts
    while page.next_cursor:
        with time_limit():
            page = found.page(PAGE_SIZE, page.next_cursor)
        yield page.posts


def _joined(pieces: Iterator[str]) -> Iterator[str]:
    chunk = ""
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_CHARACTERS:
            yield chunk
            chunk = ""
    yield chunk


async def _one_at_a_time(chunks: Iterator[str]) -> AsyncIterator[str]:
    while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
        yield chunk
