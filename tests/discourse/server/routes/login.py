"""DiscourseConnect's provider."""

import base64
import hmac
from fnmatch import fnmatch
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.discourse.server import keys, web
from tests.discourse.server.serializers import people
from tests.discourse.server.web import TEXT, Response, route


def _sign(secret, text):
    return hmac.digest(secret.encode(), text.encode(), "sha256").hex()


def _describe(guardian, user):
    fields = {"external_id": user["id"], "username": user["username"], "email": people.email(guardian, user)}
    fields |= {role: str(user[role]).lower() for role in ("admin", "moderator")}
    fields["groups"] = ",".join(group["name"] for group in people.groups_of(guardian, user))
    return fields | ({"name": user["name"]} if user["name"] else {})


@route("GET /login", "static#show", "open")
def login_page(request):
    return Response.html("Log in")


@route("GET /session/sso_provider", "session#sso_provider", "open")
def provide(request):
    forum, settings = request.forum, request.guardian.settings
    if not settings["enable_discourse_connect_provider"]:
        raise web.not_found()
    payload = request.require("sso")
    try:
        asked = dict(parse_qsl(base64.b64decode(payload).decode()))
    except ValueError:
        asked = {}
    if not (return_url := asked.get("return_sso_url")):
        return Response(422, b"Login error", TEXT)
    pairs = (line.partition("|") for line in settings["discourse_connect_provider_secrets"].splitlines())
    secrets = [secret for host, _, secret in pairs if fnmatch(urlsplit(return_url).hostname or "", host)]
    if not secrets:
        return Response(400, b"No secret is set for this host.", TEXT)
    secret = next((each for each in secrets if _sign(each, payload) == request.params.get("sig")), None)
    if secret is None:
        return Response(422, b"Login error", TEXT)
    if asked.get("logout") == "true":
        forum.log_in(None)
        return Response.redirect(return_url, 302)
    user = forum.find("users", id=forum.config("logged_in_user"))
    if keys.can_log_in(forum, user):
        fields = _describe(request.guardian, user)
    elif asked.get("prompt") == "none":
        fields = {"failed": "true"}
    else:
        return Response.redirect(f"{request.base_url}/login", 302)
    answer = base64.b64encode(urlencode(asked | fields).encode()).decode()
    query = urlencode({"sso": answer, "sig": _sign(secret, answer)})
    return Response.redirect(f"{return_url}{'&' if '?' in return_url else '?'}{query}", 302)
