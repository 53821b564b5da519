"""Takes a request through rate limits, authentication and access rules to its route."""

import email
import json

from tests.discourse.server import keys, routes, web
from tests.discourse.server.guardian import Guardian
from tests.discourse.server.limits import RateLimiter
from tests.discourse.server.web import Refusal, Response


class App:
    def __init__(self, forum):
        self._forum = forum
        self._limiter = RateLimiter(forum)

    def respond(self, request):
        try:
            with self._forum.transaction():
                result = self._dispatch(request)
        except Refusal as refusal:
            return refusal.response
        return result if isinstance(result, Response) else Response.json(result)

    def _dispatch(self, request):
        route, arguments = _find_route(request)
        guardian = request.guardian = Guardian(self._forum, self._authenticate(request, route))
        if route is None or (route.plugin and not guardian.has_plugin(route.plugin)):
            raise web.not_found()
        request.params = web.parse_form(request.query) | _parse_body(request)
        if request.method == "GET" and route.access != "open" and not _asks_for_json(request):
            return Response.html("Discourse")
        _check_access(guardian, route.access)
        if route.action in ("query#run", "query#public_run"):
            self._limiter.check("explorer")
        if route.plugin == "solved" and not guardian.is_staff:
            self._limiter.check("solved")
        return route.handler(request, *arguments)

    def _authenticate(self, request, route):
        has_key = "Api-Key" in request.headers
        user = has_key and keys.authenticate(self._forum, request.headers, request.method, route and route.action)
        # A request with a good key is refunded to its IP address.
        self._limiter.check("ip", count=not user)
        if has_key and not user:
            raise web.forbidden("The API username or key is invalid.")
        if user:
            self._limiter.check("key")
        return user or None


def _find_route(request):
    for route in routes.ROUTES:
        if route.method == request.method and (match := route.pattern.fullmatch(request.path)):
            return route, match.groups()
    return None, ()


def _asks_for_json(request):
    return request.path.endswith(".json") or "application/json" in request.headers.get("Accept", "")


def _parse_body(request):
    if not request.body:
        return {}
    try:
        if "json" in request.headers.get("Content-Type", ""):
            return dict(json.loads(request.body))
        if (kind := request.headers.get("Content-Type", "")).startswith("multipart/"):
            form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + request.body)
            parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
            return {name: part.get_payload(decode=bool(part.get_filename())) for name, part in parts.items()}
        return web.parse_form(request.body.decode())
    except (ValueError, TypeError):
        raise web.invalid("body") from None


def _check_access(guardian, access):
    if access != "open" and not guardian.user and guardian.settings["login_required"]:
        raise web.not_logged_in()
    # To those who may not use them, the admin's routes do not exist.
    if (access == "staff" and not guardian.is_staff) or (access == "admin" and not guardian.is_admin):
        raise web.not_found()
    if access == "user" and not guardian.user:
        raise web.not_logged_in()
