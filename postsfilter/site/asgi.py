"""The site for any ASGI server: `postsfilter.site.asgi:application`."""

import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import sync_to_async
from django.apps import apps
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "postsfilter.site.settings")
_django_application: Any = get_asgi_application()

from postsfilter.api.errors import errors_body  # noqa: E402
from postsfilter.content.validation import BODY_TOO_LARGE, MAX_BODY_BYTES  # noqa: E402
from postsfilter.language import Problem  # noqa: E402
from postsfilter.site import health  # noqa: E402
from postsfilter.site.request_threads import pooled_thread  # noqa: E402

Message = dict[str, Any]
Send = Callable[[Any], Awaitable[None]]


async def application(scope: Message, receive: Callable[[], Awaitable[Message]], send: Send) -> None:
    """Serve MCP, the health checks and Django. Bodies are limited here, as Django stores one before any view runs."""
    if scope.get("path") in ("/mcp", "/mcp/") and apps.is_installed("postsfilter_reports"):
        from postsfilter_reports.mcp.http import application as mcp_application

        await mcp_application(scope, receive, send)
        return
    # A monitor calls by IP address over plain HTTP, which Django would refuse or redirect.
    if scope["type"] == "http" and (path := scope["path"].rstrip("/") + "/") in health.PATHS:
        async with pooled_thread():
            await _send_json(send, *await sync_to_async(health.check)(path))
        return
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size <= MAX_BODY_BYTES:
            return message
        await _send_json(send, 413, errors_body(Problem(BODY_TOO_LARGE)))
        return {"type": "http.disconnect"}

    async with pooled_thread():
        await _django_application(scope, receive_within_limit, send)


async def _send_json(send: Send, status: int, body: Any) -> None:
    headers = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})
