"""Every match as a file, streamed a page at a time."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import StreamingHttpResponse
from rest_framework.request import Request

from postsfilter import formats
from postsfilter.api import parameters, shapes
from postsfilter.api.base import View
from postsfilter.api.openapi import operation
from postsfilter.api.posts import body_choice
from postsfilter.query import Page
from postsfilter.serializer import serialize_posts
from postsfilter.time_limit import time_limit

PAGE_SIZE = 200
_CHUNK_CHARACTERS = 64_000
_CSV, _JSON_LINES = "text/csv", "application/x-ndjson"


class PostExport(View):
    parameters = parameters.ExportParameters

    @operation(
        "export_posts", "Export posts", ["Posts"], responses={(200, _CSV): shapes.TEXT, (200, _JSON_LINES): shapes.TEXT}
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every match, as CSV or JSON Lines. The header PostsFilter-Warnings counts the query's warnings."""
        # Read now, while a bad or slow query can still be refused with a status.
        posts = self._posts(self.found.page(PAGE_SIZE))
        is_csv = self.given["format"] == "csv"
        left_out = [name.removeprefix("include_") for name, wanted in body_choice(self).items() if not wanted]
        chunks = _joined(formats.as_csv(posts, left_out, self.given["bom"]) if is_csv else formats.as_jsonl(posts))
        return StreamingHttpResponse(
            # Under ASGI, Django would first read a plain iterator to its end.
            _one_at_a_time(chunks) if isinstance(request._request, ASGIRequest) else chunks,
            content_type=f"{_CSV if is_csv else _JSON_LINES}; charset=utf-8",
            headers={
                "Content-Disposition": f'attachment; filename="posts.{self.given["format"]}"',
                "PostsFilter-Warnings": str(len(self.found.warnings)),
            },
        )

    def _posts(self, page: Page) -> Iterator[dict[str, Any]]:
        while True:
            yield from serialize_posts(page.posts, self.guardian, **body_choice(self))
            if page.next_cursor is None:
                return
            with time_limit():
                page = self.found.page(PAGE_SIZE, page.next_cursor)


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
