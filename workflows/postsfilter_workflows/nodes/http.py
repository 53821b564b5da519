"""The HTTP request node."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

from postsfilter_workflows.definitions.literal_secrets import REMOVED
from postsfilter_workflows.delivery import network
from postsfilter_workflows.delivery.http_errors import status_error
from postsfilter_workflows.delivery.links import with_absolute_links
from postsfilter_workflows.delivery.secrets import Secrets, escape_json, load_secret
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Review, parameter
from postsfilter_workflows.nodes.writing import SendOperation, wider_audience_parameter
from postsfilter_workflows.runtime.effects import send_once
from postsfilter_workflows.runtime.items import encode

_BAD_SCHEME = "The address must begin with http:// or https://."
_SECRET_CALL = re.compile(r"""secret\(\s*\\?["'](\w+)""")


class HttpRequest(SendOperation):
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
                    load_secret(name)

    def _has_bad_scheme(self) -> bool:
        return self.url is not None and not self.url.lower().startswith(("http://", "https://"))

    def run(self, context: Context) -> Iterator[Json]:
        # Checked here so that a dry run fails too. A computed URL may be a secret, and is checked when it is sent.
        if "url" not in self._computed and self._has_bad_scheme():
            raise NodeError(f"url: {_BAD_SCHEME}")
        self.predict_audience(context.earlier_sources)
        for name, redaction in self.redactions(context.node).items():
            if REMOVED in str(context.node.parameters[name]):
                raise NodeError(f"{name}: {redaction.message}")
        secrets = Secrets(context.secret_mark, self.redactions(context.node).values())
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

    def _send(self, context: Context, secrets: Secrets, body: Any) -> Json:
        is_json = not isinstance(body, str | None)
        headers = {
            "Idempotency-Key": context.effect_key,
            network.CHAIN_HEADER: ",".join(map(str, context.run.onward_chain)),
        }
        if body is not None:
            headers["Content-Type"] = "application/json" if is_json else "text/plain; charset=utf-8"
            body = secrets.reveal(encode(body).decode() if is_json else body, escape_json if is_json else str).encode()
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
