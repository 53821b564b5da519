"""Requests, responses, errors and the table of routes."""

import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

JSON, HTML, TEXT = (f"{kind}; charset=utf-8" for kind in ("application/json", "text/html", "text/plain"))


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    content_type: str = JSON
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, data, status=200):
        return cls(status, json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode())

    @classmethod
    def html(cls, text, status=200):
        return cls(status, f"<!DOCTYPE html>\n<html><body><h1>{text}</h1></body></html>\n".encode(), HTML)

    @classmethod
    def redirect(cls, url, status=301):
        return cls(status, content_type=HTML, headers={"Location": url})


class Refusal(Exception):
    """Ends a request with this response, and rolls back what it changed."""

    def __init__(self, response):
        self.response = response


def error(status, *messages, **fields):
    return Refusal(Response.json({"errors": messages, **fields}, status))


def not_found(status=404):
    return error(status, "The requested URL or resource could not be found.", error_type="not_found")


def forbidden(detail=""):
    message = f"You are not permitted to view the requested resource. {detail}"
    return error(403, message.strip(), error_type="invalid_access")


def not_logged_in():
    return error(403, "You need to be logged in to do that.", error_type="not_logged_in")


def invalid(parameter):
    return error(400, f"You supplied invalid parameters to the request: {parameter}", error_type="invalid_parameters")


def to_int(value):
    """As Ruby does: whatever does not begin with a number is 0."""
    digits = re.match(r"\s*-?[0-9]{1,18}", str(value))
    return int(digits[0]) if digits else 0


def parse_form(text):
    """Read a query or a form as Rails does, with a[]=1, a[b]=1 and a[][b]=1."""
    params = {}
    for key, value in parse_qsl(text, keep_blank_values=True):
        _assign(params, [key.partition("[")[0], *re.findall(r"\[([^\]]*)\]", key)], value)
    return params


def _assign(target, path, value):
    name, *rest = path
    if not rest:
        target[name] = value
    elif rest[0]:
        _assign(target.setdefault(name, {}), rest, value)
    elif len(rest) == 1:
        target.setdefault(name, []).append(value)
    else:
        items = target.setdefault(name, [])
        if not items or rest[1] in items[-1]:
            items.append({})
        _assign(items[-1], rest[1:], value)


@dataclass
class Request:
    method: str
    # Decoded, and without the sub-folder.
    path: str
    query: str
    headers: dict
    body: bytes
    base_url: str
    params: dict = field(default_factory=dict)
    guardian: object = None

    @property
    def forum(self):
        return self.guardian.forum

    def is_true(self, name):
        return self.params.get(name) in (True, "true")

    def integer(self, name, default=0):
        return default if self.params.get(name) in (None, "") else to_int(self.params[name])

    def bounded(self, name, default, lowest, highest):
        """A number out of range is refused, not clamped."""
        value = str(self.params.get(name, default))
        if not re.fullmatch("-?[0-9]+", value) or not lowest <= int(value) <= highest:
            raise invalid(name)
        return int(value)

    def require(self, name):
        if self.params.get(name) in (None, "", {}, []):
            raise error(400, f"param is missing or the value is empty: {name}")
        return self.params[name]


@dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern
    action: str
    handler: object
    access: str
    plugin: str | None


ROUTES = []


def route(line, action, access="anyone", plugin=None):
    """`line` is a method and a regular expression for the path without .json. Groups become the handler's arguments.

    `action` is the name that scopes use. `access` is anyone, user, staff or admin, or else open, which means anyone
    even when the site requires a login.
    """
    method, pattern = line.split(" ")

    def register(handler):
        ROUTES.append(Route(method, re.compile(rf"{pattern}(?:\.json)?"), action, handler, access, plugin))
        return handler

    return register
