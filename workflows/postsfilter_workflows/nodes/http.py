"""The HTTP request node."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

from postsfilter_workflows.definitions.literal_secrets import CREDENTIAL_PREFIX, REMOVED
from postsfilter_workflows.delivery import network
from postsfilter_workflows.delivery.http_errors import refusal
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.base import Json, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.publishing import wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.effects import send_once
from postsfilter_workflows.runtime.items import encode

# A shorter text would be found in answers by chance.
_SHORTEST_CONCEALED = 6
_BAD_SCHEME = "The address must begin with http:// or https://."
_NAMED_SECRET = re.compile(r"""secret\(\s*\\?["'](\w+)""")


class _Secrets:
    """`secret("NAME")` gives a mark. The value takes its place only in the request itself."""

    def __init__(self, context: Context) -> None:
        self._marked = re.compile(rf"{context.secret_mark}(\w+?){context.secret_mark}")
        self._used: set[str] = set()
        # A secret that was typed into the node stays out of items and logs too.
        for redaction in HttpRequest.redactions(context.node).values():
            for typed in (each for each in redaction.secrets if len(each) >= _SHORTEST_CONCEALED):
                self._remember(typed)

    def reveal(self, text: str, escape: Callable[[str], str] = str) -> str:
        def value_of(mark: re.Match[str]) -> str:
            value = _secret(mark[1])
            # Of a secret that is a whole address, a server may quote only the path.
            parts = re.split(r"[/?&=#]", value.split("/", 3)[-1]) if "://" in value else []
            for part in (value, *(each for each in parts if len(each) >= _SHORTEST_CONCEALED)):
                self._remember(part)
            return escape(value) if mark.start() else value

        return self._marked.sub(value_of, text)

    def _remember(self, text: str) -> None:
        self._used |= {text, _in_json(text), quote(text, safe=""), quote(text), text.replace("/", "\\/")}

    def conceal(self, text: str) -> str:
        """Servers quote what they were sent."""
        for value in sorted(self._used, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return self._marked.sub("[secret]", text)


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _secret(name: str) -> str:
    if not (value := os.environ.get(CREDENTIAL_PREFIX + name)):
        raise NodeError(f"The secret {name} is not set: set {CREDENTIAL_PREFIX}{name} in the environment.")
    return value


class HttpRequest(Operation):
    reviews_surroundings = True
    takes_secrets = True

    url: str = parameter(..., "Values inside it are percent-encoded.", widget="url", min_length=1, max_length=8_000)
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = parameter("GET", "The method.")
    headers: dict[str, str] = parameter({}, 'For a key, write `{{ secret("NAME") }}`.', widget="pairs")
    body: Any = parameter(None, "A text is sent as it is, and anything else as JSON.", widget="json")
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        if self._has_bad_scheme():
            review.error("url", _BAD_SCHEME)
        for field, value in review.node.parameters.items():
            for name in _NAMED_SECRET.findall(str(value)):
                with review.of(field):
                    _secret(name)

    def _has_bad_scheme(self) -> bool:
        return self.url is not None and not self.url.lower().startswith(("http://", "https://"))

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if not self.allow_wider_audience:
            audience.check_sending(sources)

    def run(self, context: Context) -> Iterator[Json]:
        # A test must fail too. A computed address may be a secret, so it is checked only when it is sent.
        if "url" not in self._computed and self._has_bad_scheme():
            raise NodeError(f"url: {_BAD_SCHEME}")
        self.predict_audience(context.sources)
        for name, redaction in self.redactions(context.node).items():
            if REMOVED in str(context.node.parameters[name]):
                raise NodeError(f"{name}: {redaction.message}")
        secrets, body = _Secrets(context), with_absolute_links(self.body)
        if context.dry_run:
            request = {"method": self.method, "url": self.url, "headers": self.headers, "body": body}
            context.log("Dry run: no request is made.")
            yield {
                "request": json.loads(secrets.conceal(encode(request).decode())),
                "status": None,
                "body": None,
                "dry_run": True,
            }
            return
        try:
            yield send_once(context, lambda: self._send(context, secrets, body))
        except NodeError as error:
            raise type(error)(secrets.conceal(str(error))) from None

    def _send(self, context: Context, secrets: _Secrets, body: Any) -> Json:
        is_json = not isinstance(body, str | None)
        headers = {"Idempotency-Key": context.effect_key}
        if body is not None:
            headers["Content-Type"] = "application/json" if is_json else "text/plain; charset=utf-8"
            body = secrets.reveal(encode(body).decode() if is_json else body, _in_json if is_json else str).encode()
        headers |= {name.title(): secrets.reveal(value) for name, value in self.headers.items()}
        response = network.request(
            context, self.method, secrets.reveal(self.url, partial(quote, safe="")), headers, body
        )
        answer: Any = secrets.conceal(response.body.decode(errors="replace"))
        if response.status >= 300:
            raise refusal(response.status, response.headers.get("Content-Type", ""), answer)
        if "json" in response.headers.get("Content-Type", ""):
            with suppress(ValueError, RecursionError):
                answer = json.loads(answer)
        return {"status": response.status, "body": answer}


NODE_TYPES = [
    NodeType("action:http_request", "HTTP request", "Makes a request for each item, at least once.", HttpRequest)
]
