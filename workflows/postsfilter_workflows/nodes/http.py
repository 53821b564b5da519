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
from postsfilter_workflows.delivery.http_errors import status_error
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.writing import wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.effects import send_once
from postsfilter_workflows.runtime.items import encode

# A shorter secret is not concealed, because it would match parts of responses by chance.
_MIN_SECRET_LENGTH = 6
_BAD_SCHEME = "The address must begin with http:// or https://."
_SECRET_CALL = re.compile(r"""secret\(\s*\\?["'](\w+)""")


class _Secrets:
    """Keeps secrets out of items and logs. `secret("NAME")` gives a placeholder, filled in only when sending."""

    def __init__(self, context: Context) -> None:
        self._placeholders = re.compile(rf"{context.secret_mark}(\w+?){context.secret_mark}")
        self._spellings: set[str] = set()
        # A secret that was typed into the node stays out of items and logs too.
        for redaction in HttpRequest.redactions(context.node).values():
            self._remember(*(secret for secret in redaction.secrets if len(secret) >= _MIN_SECRET_LENGTH))

    def reveal(self, text: str, escape: Callable[[str], str] = str) -> str:
        def replace(placeholder: re.Match[str]) -> str:
            value = _load_secret(placeholder[1])
            # If the secret is a whole URL, a server may quote just a part of its path or query.
            parts = re.split(r"[/?&=#]", value.split("/", 3)[-1]) if "://" in value else []
            self._remember(value, *(part for part in parts if len(part) >= _MIN_SECRET_LENGTH))
            return escape(value) if placeholder.start() else value

        return self._placeholders.sub(replace, text)

    def _remember(self, *texts: str) -> None:
        for text in texts:
            self._spellings |= {text, _escape_json(text), quote(text, safe=""), quote(text), text.replace("/", "\\/")}

    def conceal(self, text: str) -> str:
        """Replace each secret and placeholder in the text, since servers often quote what they were sent."""
        for value in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return self._placeholders.sub("[secret]", text)


def _escape_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _load_secret(name: str) -> str:
    if not (value := os.environ.get(CREDENTIAL_PREFIX + name)):
        raise NodeError(f"The secret {name} is not set: set {CREDENTIAL_PREFIX}{name} in the environment.")
    return value


class HttpRequest(Operation):
    publishes = True
    review_reads_forum = True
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
            for name in _SECRET_CALL.findall(str(value)):
                with review.catching(field):
                    _load_secret(name)

    def _has_bad_scheme(self) -> bool:
        return self.url is not None and not self.url.lower().startswith(("http://", "https://"))

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if not self.allow_wider_audience:
            audience.check_sending(sources)

    def run(self, context: Context) -> Iterator[Json]:
        # Checked here so that a dry run fails too. A computed URL may be a secret, and is checked when it is sent.
        if "url" not in self._computed and self._has_bad_scheme():
            raise NodeError(f"url: {_BAD_SCHEME}")
        self.predict_audience(context.earlier_sources)
        for name, redaction in self.redactions(context.node).items():
            if REMOVED in str(context.node.parameters[name]):
                raise NodeError(f"{name}: {redaction.message}")
        secrets = _Secrets(context)
        body = with_absolute_links(self.body)
        if context.dry_run:
            request = {"method": self.method, "url": self.url, "headers": self.headers, "body": body}
            context.log("Dry run: no request is made.")
            concealed = json.loads(secrets.conceal(encode(request).decode()))
            yield {"request": concealed, "status": None, "body": None, "dry_run": True}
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
            body = secrets.reveal(encode(body).decode() if is_json else body, _escape_json if is_json else str).encode()
        headers |= {name.title(): secrets.reveal(value) for name, value in self.headers.items()}
        url = secrets.reveal(self.url, partial(quote, safe=""))
        response = network.request(context, self.method, url, headers, body)
        content_type = response.headers.get("Content-Type", "")
        content: Any = secrets.conceal(response.body.decode(errors="replace"))
        if response.status >= 300:
            raise status_error(response.status, content_type, content)
        if "json" in content_type:
            with suppress(ValueError, RecursionError):
                content = json.loads(content)
        return {"status": response.status, "body": content}


NODE_TYPES = [
    NodeType("action:http_request", "HTTP request", "Makes a request for each item, at least once.", HttpRequest)
]
