"""The client that writes as one member."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from postsfilter.discourse.budget import Priority
from postsfilter.discourse.client import Client
from postsfilter.discourse.connection import Connection
from postsfilter.discourse.errors import Refused

Result = TypeVar("Result")

# From this version on, Discourse takes tags as objects. Earlier ones take names, and drop objects without a word.
_FIRST_VERSION_WITH_TAG_OBJECTS = 2026


class Writer(Client):
    """`known` keeps what has been learnt about the forum. Share it between writers, to save requests."""

    def __init__(self, connection: Connection, username: str = "", known: dict[str, Any] | None = None) -> None:
        super().__init__(connection, Priority.WRITE, username)
        self.known = {} if known is None else known
        # Whether the request under way changes something.
        self.is_writing = False
        self._precondition: Callable[[], None] | None = None

    def write(self, method: str, path: str, body: Any = None, precondition: Callable[[], None] | None = None) -> Any:
        """Send a change. `precondition` is called after any wait, and may raise to prevent it."""
        self.is_writing, self._precondition = True, precondition
        try:
            return self.request(method, path, body=body)
        finally:
            self.is_writing, self._precondition = False, None

    def before_request(self) -> None:
        if self._precondition:
            self._precondition()

    def get_unless_gone(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        """Unlike `find`, this raises on 403, which is also the answer to a route outside the key's scope."""
        try:
            return self.get(path, params)
        except Refused as error:
            if error.is_absence and error.status != 403:
                return None
            raise

    def get_public(self, path: str) -> dict[str, Any]:
        """Read facts about the site, as a visitor if the key's scope lacks them. They are empty if that fails too."""
        if path not in self.known:
            answer, connection = None, self.connection
            try:
                for self.connection in (connection, replace(connection, api_key="")):
                    with suppress(Refused):
                        answer = answer or self.get(path)
            finally:
                self.connection = connection
            self.known[path] = answer if isinstance(answer, dict) else {}
        return dict(self.known[path])

    def with_tag_form(self, send: Callable[[bool], Result]) -> Result:
        """Call `send` with whether tags go as objects, and again with the other form if the forum refuses that one."""
        if "tag_objects" not in self.known:
            about = self.get_public("/about.json").get("about")
            major = re.match(r"[0-9]{1,9}", str(about.get("version")) if isinstance(about, dict) else "")
            self.known["tag_objects"] = major is not None and int(major[0]) >= _FIRST_VERSION_WITH_TAG_OBJECTS
        try:
            return send(self.known["tag_objects"])
        except Refused as error:
            if error.status != 400:
                raise
        result = send(not self.known["tag_objects"])
        self.known["tag_objects"] = not self.known["tag_objects"]
        return result
