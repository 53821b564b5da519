"""The one HTTP client for the forum. Sync, delivery and the Connect page all use it."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
import urllib3

from postsfilter.discourse import budget
from postsfilter.discourse.budget import Priority
from postsfilter.discourse.connection import Connection
from postsfilter.discourse.errors import DiscourseError, Refused, TooLarge, Unavailable

MAX_RESPONSE_BYTES = 100 * 2**20
# Three tries of this length and the pauses between them end within two minutes.
REQUEST_SECONDS = 25.0
RETRY_PAUSES = (1.0, 3.0)
# The longest that one request waits for the forum's own rate limit, in all.
MAX_RATE_LIMIT_SECONDS = 90

_CONNECT_SECONDS = 10
_DEFAULT_RATE_LIMIT_SECONDS = 10
_MAX_PAUSE_SECONDS = 3_600
_MAX_REDIRECTS = 3
# The budget is for a minute, so a longer wait means that others keep taking it.
_STARVED_SECONDS = 61


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    # None if the body is not JSON.
    data: Any


class Form(dict[str, Any]):
    """A body that is sent as multipart/form-data. A file is its name, its bytes and its media type."""


class Client:
    """Use it as a context manager, outside any transaction. A subclass may change how it waits and when it gives up."""

    def __init__(self, connection: Connection, priority: Priority = Priority.PROMPT, username: str = "") -> None:
        self.connection, self.priority = connection, priority
        self.username = username or connection.api_username
        self.request_count = 0
        self._is_starved = False
        self._pool = urllib3.PoolManager(retries=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()

    def wait(self, seconds: float) -> None:
        """Wait for our budget, for the forum's rate limit, or before another try."""
        time.sleep(seconds)

    def before_request(self) -> None:
        """Called after any wait, just before a request is sent. It may raise to prevent that."""

    def request_seconds(self) -> float:
        return REQUEST_SECONDS

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        return self.request("GET", path, params)

    def find(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        """Like `get`, but return None if Discourse says that the object is gone or forbidden."""
        try:
            return self.get(path, params)
        except Refused as error:
            if error.is_absence:
                return None
            raise

    def request(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        *,
        is_repeatable: bool = False,
    ) -> Any:
        """Return the answer's JSON. After a failure, only a GET or a repeatable request is sent again."""
        for pause in RETRY_PAUSES if method == "GET" or is_repeatable else ():
            try:
                return self._try(method, path, params, body)
            except _Failed:
                self.wait(pause)
        return self._try(method, path, params, body)

    def _try(self, method: str, path: str, params: Mapping[str, Any] | None, body: Any) -> Any:
        url = self.connection.url + path + (f"?{urlencode(params, doseq=True)}" if params else "")
        name, redirects, waited = f"{method} {path}", 0, 0
        while True:
            self._wait_for_budget()
            self.before_request()
            response = self._send(method, url, body)
            if response.status == 429:
                budget.pause(seconds := _rate_limit_seconds(response))
                waited += seconds
                if waited > MAX_RATE_LIMIT_SECONDS:
                    raise Unavailable(f"Discourse's rate limit asks for a wait of {waited} seconds.")
            elif 300 <= response.status < 400:
                redirects += 1
                url = self._follow(url, response, may_follow=method == "GET" and redirects <= _MAX_REDIRECTS)
            else:
                return _checked(name, response)

    def _wait_for_budget(self) -> None:
        waited = 0.0
        while seconds := budget.take(Priority.PROMPT if self._is_starved else self.priority):
            if seconds > MAX_RATE_LIMIT_SECONDS:
                raise Unavailable(f"Discourse's rate limit asks for a wait of {seconds:.0f} more seconds.")
            self.wait(seconds)
            waited += seconds
            # A steady stream of webhooks would otherwise keep the permissions from ever being read.
            self._is_starved |= self.priority is Priority.BACKGROUND and waited > _STARVED_SECONDS

    def _follow(self, url: str, response: _Response, may_follow: bool) -> str:
        """Follow only the path and query, so that the key is never sent to another host."""
        target = urlsplit(urljoin(url, response.headers.get("Location", "")))
        followed = urlsplit(url)._replace(path=target.path, query=target.query).geturl()
        if followed == url or not may_follow:
            elsewhere = f"{target.scheme}://{target.hostname}"
            raise DiscourseError(f"{self.connection.url} redirects to {elsewhere}. Give the forum's own address.")
        return followed

    def _send(self, method: str, url: str, body: Any) -> _Response:
        seconds = self.request_seconds()
        deadline = time.monotonic() + seconds
        self.request_count += 1
        headers = self._headers()
        if isinstance(body, Form):
            encoded, headers["Content-Type"] = urllib3.encode_multipart_formdata(body)
        else:
            encoded = json.dumps(body).encode()
        try:
            response = self._pool.urlopen(
                method,
                url,
                body=None if body is None else encoded,
                headers=headers,
                redirect=False,
                preload_content=False,
                timeout=urllib3.Timeout(total=seconds, connect=min(seconds, _CONNECT_SECONDS)),
            )
            content = _read_body(response, deadline)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise _Failed(f"{self.connection.url} cannot be reached: {_describe(error)}") from None
        except ValueError:
            # The library's message would quote the header.
            raise DiscourseError("The API key or the username holds a character that a header may not.") from None
        data = None
        with suppress(ValueError, RecursionError):
            data = msgspec.json.decode(content)
        return _Response(response.status, response.headers, data)

    def _headers(self) -> dict[str, str]:
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "PostsFilter"}
        headers["Accept-Encoding"] = "gzip"
        if self.connection.api_key:
            # Send UTF-8 bytes, since the library encodes headers as Latin-1.
            headers |= {"Api-Key": self.connection.api_key, "Api-Username": self.username.encode().decode("latin-1")}
        return headers


class _Failed(Unavailable):
    """One try has failed, and another may succeed at once."""


def _read_body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytearray:
    content = bytearray()
    try:
        while chunk := response.read1(2**16):
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                raise TooLarge(f"Discourse's answer is larger than the limit of {MAX_RESPONSE_BYTES // 2**20} MB.")
            if time.monotonic() > deadline:
                raise TimeoutError("the answer took too long")
    except BaseException:
        response.close()
        raise
    response.release_conn()
    return content


def _checked(name: str, response: _Response) -> Any:
    if response.status >= 500 or response.status == 408:
        raise _Failed(f"Discourse answered {response.status} to {name}.")
    if response.status >= 400:
        raise Refused(name, response.status, response.data)
    if response.data is None and name.startswith(("GET", "POST")):
        raise _Failed(
            f"The answer to {name} is not JSON. Is the address a Discourse forum's, or is a proxy in the way?"
        )
    return response.data


def _rate_limit_seconds(response: _Response) -> int:
    """The limit for keys answers in JSON, and that for an IP address in plain text. Both should have the header."""
    extras = response.data.get("extras") if isinstance(response.data, dict) else None
    text = str(response.headers.get("Retry-After") or (extras.get("wait_seconds") if isinstance(extras, dict) else ""))
    return min(max(int(text[:9]), 1), _MAX_PAUSE_SECONDS) if text.isdecimal() else _DEFAULT_RATE_LIMIT_SECONDS


def _describe(error: BaseException) -> str:
    cause = error.__cause__ or error
    return str(getattr(cause, "strerror", None) or cause)
