"""The site for any ASGI server: `postsfilter.site.asgi:application`."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import django
from django.apps import apps

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "postsfilter.site.settings")
django.setup(set_prefix=False)

from postsfilter.api.cors import cors_headers  # noqa: E402
from postsfilter.api.errors import BodyTooLarge, errors_body  # noqa: E402
from postsfilter.db.timeouts import cancellable  # noqa: E402
from postsfilter.language import Problem  # noqa: E402
from postsfilter.site import environment, health  # noqa: E402
from postsfilter.site.server import admission  # noqa: E402
from postsfilter.site.server.admission import RETRY_SECONDS, Admission, Overloaded  # noqa: E402
from postsfilter.site.server.clients import Client, Message, Receive, Send  # noqa: E402
from postsfilter.site.server.handler import SynchronousHandler  # noqa: E402
from postsfilter.site.server.threads import ThreadPool  # noqa: E402

_django_application: Any = SynchronousHandler()
_admission, _threads = Admission(environment.request_threads()), ThreadPool()
_stall_seconds = environment.stall_seconds()
# With a thread and a connection of their own, the health checks never wait behind visitors.
_health_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="health")


async def application(scope: Message, receive: Receive, send: Send) -> None:
    """Serve the health checks, MCP and Django."""
    if scope["type"] != "http":
        raise ValueError(f"This site serves only HTTP, not {scope['type']}.")
    # A monitor calls by IP address over plain HTTP, which Django would refuse or redirect.
    if (path := scope["path"].rstrip("/") + "/") in health.PATHS:
        await _send_json(send, *await asyncio.wrap_future(_health_thread.submit(health.check, path)))
        return
    client, costly = Client(receive, send, _stall_seconds), admission.is_costly(scope)
    try:
        async with _admission.callers_turn(admission.identify_caller(scope), costly):
            if not await client.read_body():
                await _send_error(send, 408, "The request's body did not arrive.", (b"connection", b"close"))
                return
            async with _admission.sites_turn(costly):
                await _serve(scope, client)
    except BodyTooLarge as error:
        await _send_error(send, 413, str(error))
    except Overloaded as error:
        await _send_error(send, error.status, str(error), (b"retry-after", b"%d" % RETRY_SECONDS), *_cors(scope))


async def _serve(scope: Message, client: Client) -> None:
    is_mcp = scope["path"] in ("/mcp", "/mcp/") and apps.is_installed("postsfilter_reports")
    # A write goes on after its client has left. Cancelling ends only time limits, which MCP sets only for its reads.
    is_read = scope["method"] in ("GET", "HEAD")
    with client.watched(), cancellable(client.cancellation if is_read or is_mcp else None):
        if is_mcp:
            from postsfilter_reports.mcp.http import application as mcp_application

            await mcp_application(scope, client.receive, client.send)
        else:
            async with _threads.thread():
                await _django_application(scope, client.receive, client.send)


def _cors(scope: Message) -> list[tuple[bytes, bytes]]:
    """Without these headers, a page of a named site could not tell a refusal from a broken network."""
    origin = dict(scope["headers"]).get(b"origin", b"").decode("latin-1")
    return [(name.encode(), value.encode()) for name, value in cors_headers(origin).items()]


async def _send_error(send: Send, status: int, message: str, *headers: tuple[bytes, bytes]) -> None:
    await _send_json(send, status, errors_body(Problem(message)), *headers)


async def _send_json(send: Send, status: int, body: Any, *headers: tuple[bytes, bytes]) -> None:
    standard = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
    await send({"type": "http.response.start", "status": status, "headers": [*standard, *headers]})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})
