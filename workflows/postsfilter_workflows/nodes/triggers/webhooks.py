"""The Webhook trigger. `web/webhooks.py` receives its calls."""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping
from typing import Any

from postsfilter_workflows.delivery.secrets import SECRET_NAME, load_secret
from postsfilter_workflows.nodes import Context, Json, NodeError, Review, TriggerOperation, parameter

MIN_SECRET_CHARACTERS = 16
_SIGNATURE_HEADERS = ("X-Hub-Signature-256", "X-Discourse-Event-Signature")


class Webhook(TriggerOperation):
    """One item, `{"body": …}`, with the JSON that was posted to `/hooks/workflows/ID/`."""

    cause = "webhook"
    review_reads_forum = True

    secret: str = parameter(
        ...,
        "The name of the secret that callers send or sign with.",
        widget="secret",
        pattern=SECRET_NAME,
    )
    calls_per_minute: int = parameter(60, "More calls than this are refused.", widget="fixed", ge=1, le=6_000)
    example: Any = parameter(None, "The body for a test or a manual run.", widget="json")

    def review(self, review: Review) -> None:
        with review.catching("secret"):
            self._load_secret()

    def _load_secret(self) -> bytes:
        if len(secret := load_secret(self.secret)) < MIN_SECRET_CHARACTERS:
            raise NodeError(f"The secret {self.secret} needs at least {MIN_SECRET_CHARACTERS} characters.")
        return secret.encode(errors="surrogateescape")

    def admits(self, headers: Mapping[str, str], body: bytes) -> bool:
        secret = self._load_secret()
        signature = b"sha256=" + hmac.new(secret, body, hashlib.sha256).hexdigest().encode()
        expected = dict.fromkeys(_SIGNATURE_HEADERS, signature) | {"Authorization": b"Bearer " + secret}
        sent = {name: headers.get(name, "").encode("latin-1", "replace") for name in expected}
        return any(hmac.compare_digest(sent[name], expected[name]) for name in expected)

    def run(self, context: Context) -> Iterator[Json]:
        payload = context.run.payload
        yield {"body": self.example if payload is None else json.loads(payload["body"])}
