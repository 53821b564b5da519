"""Running slow work inside a request, and stopping it when the client disconnects."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.db import connections
from django.http import HttpRequest, StreamingHttpResponse

from postsfilter.api import errors_body
from postsfilter.errors import PostsFilterError
from postsfilter.language import Problem

# The work receives an event, which is set when the client has disconnected.
Work = Callable[[threading.Event], dict[str, Any]]

_HEARTBEAT_SECONDS = 1
# A space must reach the client at once, past Django's GZipMiddleware and nginx.
_UNBUFFERED = {"Content-Encoding": "identity", "X-Accel-Buffering": "no"}


@async_to_sync
async def run_while_connected(work: Work) -> dict[str, Any]:
    """Run the work. Under ASGI, Django cancels this coroutine if the client disconnects. WSGI has no such signal."""
    abandoned = threading.Event()
    result = asyncio.ensure_future(sync_to_async(work)(abandoned))
    try:
        return await asyncio.shield(result)
    except asyncio.CancelledError:
        abandoned.set()
        return await result


def keep_alive_response(request: HttpRequest, work: Work) -> StreamingHttpResponse:
    """Stream spaces, then the result or its errors as JSON. This detects a disconnect under WSGI too."""

    def chunks() -> Iterator[str]:
        with _in_background(work) as body:
            while futures.wait([body], _HEARTBEAT_SECONDS).not_done:
                yield " "
            yield body.result()

    async def async_chunks() -> AsyncIterator[str]:
        with _in_background(work) as body:
            awaited = [asyncio.wrap_future(body)]
            while (await asyncio.wait(awaited, timeout=_HEARTBEAT_SECONDS))[1]:
                yield " "
            yield body.result()

    content = async_chunks() if isinstance(request, ASGIRequest) else chunks()
    return StreamingHttpResponse(content, content_type="application/json", headers=_UNBUFFERED)


@contextmanager
def _in_background(work: Work) -> Iterator[futures.Future[str]]:
    abandoned = threading.Event()
    executor = futures.ThreadPoolExecutor(max_workers=1)

    def body() -> str:
        try:
            return json.dumps(work(abandoned))
        except PostsFilterError as error:
            return json.dumps(errors_body(Problem(str(error))))
        finally:
            connections.close_all()

    try:
        yield executor.submit(body)
    finally:
        abandoned.set()
        executor.shutdown(wait=False)
