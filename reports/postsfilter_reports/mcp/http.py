"""MCP over HTTP, as an ASGI app. Each request has a server of its own, made for its token's actor."""

from typing import Any

from asgiref.sync import sync_to_async
from django.db import connections
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from postsfilter import conf
from postsfilter.api import errors_body
from postsfilter.auth import REQUESTS, RateLimited, find_token, read_key
from postsfilter.content import MAX_BODY_BYTES
from postsfilter.language import Problem
from postsfilter_reports.mcp.memory import TokenMemory
from postsfilter_reports.mcp.server import build_server
from postsfilter_workflows.services import runs


def _error_response(status: int, message: str, headers: dict[str, str]) -> JSONResponse:
    return JSONResponse(errors_body(Problem(message)), status, headers)


def _build_server_or_error(scope: dict[str, Any]) -> MCPServer | JSONResponse:
    key = read_key(Headers(scope=scope).get("authorization", ""))
    try:
        credentials = None if key is None else find_token(key)
        REQUESTS.count(f"token {credentials[0].pk}" if credentials else f"address {(scope.get('client') or [''])[0]}")
        if credentials is None:
            return _error_response(401, "Send the header Authorization: Bearer KEY.", {"WWW-Authenticate": "Bearer"})
        if scope["method"] != "POST":
            return _error_response(405, "Use POST.", {"Allow": "POST"})
        token, guardian = credentials
        if not token.has_scope("read"):
            return _error_response(403, "This needs a token with the scope read.", {})
        return build_server(
            guardian,
            conf.get_bool("POSTSFILTER_MCP_WRITES") and token.has_scope("write"),
            # Research costs money, so only admins get it. With no actor named, it reads only what everyone may see.
            research_actor="" if guardian.is_admin and token.has_scope("workflows") else None,
            start_run=lambda definition, dry_run: runs.start(definition, dry_run=dry_run),
            memory=TokenMemory(token),
        )
    except RateLimited as error:
        return _error_response(429, str(error), {"Retry-After": str(error.wait_seconds)})
    finally:
        connections.close_all()


async def application(scope: Any, receive: Any, send: Any) -> None:
    server = await sync_to_async(_build_server_or_error, thread_sensitive=False)(scope)
    if isinstance(server, JSONResponse):
        await server(scope, receive, send)
        return
    app = server.streamable_http_app(
        streamable_http_path=scope["path"],
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_BODY_BYTES,
        # DNS rebinding gains a web page nothing, because every request needs a token.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    async with app.router.lifespan_context(app):
        await app(scope, receive, send)
