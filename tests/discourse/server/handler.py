"""Speaks HTTP on one connection, and carries out faults."""

import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from tests.discourse.server import faults
from tests.discourse.server.web import Request, Response

# nginx's limit, which is all that limits the ids in one request.
_MAX_REQUEST_LINE = 8192
_HANG_SECONDS = 120


class Handler(BaseHTTPRequestHandler):
    """`self.server` is the `Server`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *args):
        pass

    def _serve(self):
        server, (path, _, query) = self.server, self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            self.command, unquote(path.removeprefix(server.prefix)), query, self.headers, body, server.url
        )
        line = f"{request.method} {request.path}{'?' if query else ''}{unquote(query)}"
        kind, seconds = faults.take(server.forum, line)
        try:
            server.run_hooks(line)
            response = self._answer(request, kind, seconds)
        except Exception:
            server.record_crash(f"{line}\n{traceback.format_exc()}")
            response = Response.html("The test server crashed", 500)
        self._log(request, response)
        if kind in ("hang", "slow"):
            server.stopping.wait(_HANG_SECONDS if seconds is None else seconds)
        if response is None or kind == "cut":
            self.close_connection = True
        if response is not None:
            # The client may have given up meanwhile.
            with suppress(ConnectionError):
                self._send(response, is_cut=kind == "cut")

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _answer(self, request, kind, seconds):
        if kind in ("refuse", "hang"):
            return None
        if kind is not None and kind not in faults.AFTER:
            return faults.substitute(kind, seconds)
        if len(self.requestline) > _MAX_REQUEST_LINE:
            return Response.html("414 Request-URI Too Large", 414)
        if not self.path.startswith(f"{self.server.prefix}/"):
            return Response.html("404 Not Found", 404)
        response = self.server.app.respond(request)
        if kind in ("short", "empty"):
            return faults.shorten(response, kind)
        return None if kind == "drop" else response

    def _log(self, request, response):
        user = request.guardian and request.guardian.user
        fields = {"method": request.method, "path": request.path, "query": request.query, "body": request.body}
        fields |= {"username": user and user["username"], "status": response and response.status, "time": time.time()}
        self.server.forum.insert("_requests", **fields)

    def _send(self, response, is_cut):
        self.send_response(response.status)
        headers = {"Content-Type": response.content_type, "Content-Length": len(response.body), **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body[: len(response.body) // 2] if is_cut else response.body)
        self.wfile.flush()
