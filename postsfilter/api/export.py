"""Exporting every match as a file, streamed a page at a time."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse

from postsfilter.db.timeouts import time_limit
from postsfilter.models import Post
from postsfilter.query.posts_filter import Page, PostsFilter
from postsfilter.results import formats
from postsfilter.results.serializer import serialize_posts

PAGE_SIZE = 200
_CHUNK_CHARACTERS = 64_000
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}


def export_response(
    request: HttpRequest, posts_filter: PostsFilter, format: str, *, bom: bool = False, **body_options: bool
) -> StreamingHttpResponse:
    """Stream the matches. The first page is read now, while a bad or slow query can still get an error status."""
    pages = _iter_pages(posts_filter.page(PAGE_SIZE), posts_filter)
    options: dict[str, Any] = {"default_base_url": request.build_absolute_uri("/"), **body_options}
    posts = (post for page in pages for post in serialize_posts(page, posts_filter.guardian, **options))
    omitted = [name for name in ("raw", "cooked") if not body_options.get(f"include_{name}", True)]
    chunks = _join_into_chunks(
        formats.stream_csv(posts, omitted, bom) if format == "csv" else formats.stream_jsonl(posts)
    )
    return StreamingHttpResponse(
        # Under ASGI, Django would first read a plain iterator to its end.
        _iter_async(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=f"{MEDIA_TYPES[format]}; charset=utf-8",
        headers={
            "Content-Disposition": f'attachment; filename="posts.{format}"',
            "PostsFilter-Warnings": str(len(posts_filter.warnings)),
        },
    )


def _iter_pages(page: Page, posts_filter: PostsFilter) -> Iterator[list[Post]]:
    yield page.posts
    while page.next_cursor:
        with time_limit():
            page = posts_filter.page(PAGE_SIZE, page.next_cursor)
        yield page.posts


def _join_into_chunks(pieces: Iterator[str]) -> Iterator[str]:
    chunk = ""
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_CHARACTERS:
            yield chunk
            chunk = ""
    yield chunk


async def _iter_async(chunks: Iterator[str]) -> AsyncIterator[str]:
    while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
        yield chunk
