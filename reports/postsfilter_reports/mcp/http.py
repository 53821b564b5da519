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
from postsfilter.auth import REQUESTS, RateLimited, find_token
from postsfilter.content import MAX_BODY_BYTES
from postsfilter.language import Problem
from postsfilter_reports.mcp.memory import TokenMemory
from postsfilter_reports.mcp.server import build_server
from postsfilter_workflows.services import runs


def _server_for(scope: dict[str, Any]) -> MCPServer | JSONResponse:
    scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
    try:
        credentials = find_token(key.strip()) if scheme.lower() in ("token", "bearer") else None
        REQUESTS.count(f"token {credentials[0].pk}" if credentials else f"address {(scope.get('client') or [''])[0]}")
        if credentials is None:
            return JSONResponse(
                errors_body(Problem("Send the header Authorization: Bearer KEY.")), 401, {"WWW-Authenticate": "Bearer"}
            )
        token, guardian = credentials
        # Research costs money, so it is for admins. It sends the model only what everyone may see.
        research_as = "" if guardian.is_admin else None
        return build_server(
            guardian,
            conf.flag("POSTSFILTER_MCP_WRITES"),
            research_as,
            lambda definition, dry_run: runs.start(definition, dry_run=dry_run),
            TokenMemory(token),
        )
    except RateLimited as error:
        return JSONResponse(errors_body(Problem(str(error))), 429, {"Retry-After": str(error.wait_seconds)})
    finally:
        connections.close_all()


async def application(scope: Any, receive: Any, send: Any) -> None:
    server = await sync_to_async(_server_for, thread_sensitive=False)(scope)
    if isinstance(server, JSONResponse) or scope["method"] != "POST":
        refusal = (
            server
            if isinstance(server, JSONResponse)
            else JSONResponse(errors_body(Problem("Use POST.")), 405, {"Allow": "POST"})
        )
        await refusal(scope, receive, send)
        return
    app = server.streamable_http_app(
        streamable_http_path=scope["path"],
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_BODY_BYTES,
        # A page that rebinds DNS has no token.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    async with app.router.lifespan_context(app):
        await app(scope, receive, send)
