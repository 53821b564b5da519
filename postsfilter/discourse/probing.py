"""Tests an address and a key. Discourse does not list a key's scopes, so each is tried with a write to nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.functional import cached_property

from postsfilter.discourse.connection import Connection
from postsfilter.discourse.errors import DiscourseError, Refused, Unavailable, WeakKey
from postsfilter.discourse.page_client import PageClient
from postsfilter.discourse.sync import explorer_queries
from postsfilter.discourse.sync.session import check_key
from postsfilter.extensions.registry import registry


@dataclass(frozen=True)
class Scope:
    name: str
    needed_for: str
    # A request that the scope covers. With no body and no object, it cannot change anything.
    request: tuple[str, str]


READ = Scope("global:read", "reading the forum, and so for any sync", ("GET", "/session/current.json"))
# No narrower scope covers its request, so a key that may send it has every scope.
GLOBAL = Scope(
    "Global", "assigning, finding a held post again, and storing queries in Data Explorer", ("PUT", "/t/0/tags.json")
)
_NARROW_SCOPES = (
    Scope("topics:write", "creating topics and replies", ("POST", "/posts.json")),
    Scope(
        "topics:update",
        "tagging, retitling, closing, archiving, unlisting and moving topics",
        ("PUT", "/t/0/status.json"),
    ),
    Scope("posts:edit", "editing posts", ("PUT", "/posts/0.json")),
    Scope("posts:delete", "deleting replies", ("DELETE", "/posts/0.json")),
    Scope("topics:delete", "deleting topics", ("DELETE", "/t/0.json")),
)


def _plugins_scopes() -> Iterator[Scope]:
    for action in registry.actions.values():
        if action.discourse_scope:
            name, call = action.discourse_scope
            yield Scope(name, f"the action “{action.name}”", (call.method, call.path))


@dataclass
class Findings:
    title: str
    missing: list[Scope] = field(default_factory=list)
    # The scopes that could not be tried, and why.
    untested: list[Scope] = field(default_factory=list)
    interruption: str = ""
    # Whether Data Explorer was asked for, but is off or closed to the key.
    lacks_data_explorer: bool = False

    @property
    def can_sync(self) -> bool:
        return READ not in self.missing


def probe(connection: Connection) -> Findings:
    """Raise DiscourseError if the address or the key is of no use at all."""
    with PageClient(connection) as client:
        # The key is not sent until the address has answered as a forum.
        client.connection = replace(connection, api_key="")
        basics = _read_basics(client)
        client.connection = connection
        findings = Findings(str(basics["title"])[:200])
        if connection.api_key:
            _KeyProbe(client, findings).run()
        elif basics.get("login_required"):
            raise DiscourseError("The forum requires a login, so nothing of it is public. Give an API key.")
    return findings


def _read_basics(client: PageClient) -> dict[str, Any]:
    doubt = f"{client.connection.url} does not answer as a Discourse forum does."
    try:
        basics = client.get("/site/basic-info.json")
    except Refused as error:
        raise DiscourseError(f"{doubt} It gives the status {error.status}.") from None
    if not isinstance(basics, dict) or "title" not in basics:
        raise DiscourseError(doubt)
    return basics


@dataclass
class _KeyProbe:
    client: PageClient
    findings: Findings

    def run(self) -> None:
        findings = self.findings
        try:
            check_key(self.client)
        except WeakKey:
            # A key that lacks only the scope is refused just as a wrong one is, but it may pass elsewhere.
            if self._allows(READ) or not self._try_writes():
                raise
            findings.missing.insert(0, READ)
            return
        if self.client.connection.uses_data_explorer:
            findings.lacks_data_explorer = not explorer_queries.is_available(self.client)
        self._try_writes()
        findings.lacks_data_explorer |= self.client.connection.uses_data_explorer and GLOBAL in findings.missing

    def _try_writes(self) -> bool:
        """Note the scopes that are missing, and return whether the key has any."""
        scopes, has_any = (GLOBAL, *_NARROW_SCOPES, *_plugins_scopes()), False
        for position, scope in enumerate(scopes):
            try:
                is_allowed = self._allows(scope)
            except DiscourseError as error:
                self.findings.untested, self.findings.interruption = list(scopes[position:]), str(error)
                break
            if not is_allowed:
                self.findings.missing.append(scope)
            elif scope is GLOBAL:
                return True
            has_any |= is_allowed
        return has_any

    def _allows(self, scope: Scope) -> bool:
        try:
            self.client.request(*scope.request)
        except Refused as error:
            if error.status in (401, 403, 405) and not isinstance(error.body, dict):
                raise Unavailable(f"{error} A proxy in front of the forum seems to block it.") from None
            return error.status != 403 or error.reason != self._key_refusal
        return True

    @cached_property
    def _key_refusal(self) -> str | None:
        """The forum's own wording for a refused key. A write to nothing can get 403 too, with another message."""
        username, self.client.username = self.client.username, "(nobody)"
        try:
            self.client.request(*READ.request)
        except Refused as error:
            return error.reason
        finally:
            self.client.username = username
        return None
