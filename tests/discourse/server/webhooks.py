"""A webhook from the outbox. The test decides whether, when and how often it is delivered."""

import hmac
import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

WEBHOOK_SECRET = "a secret for webhooks"


@dataclass(frozen=True)
class Webhook:
    id: int
    type: str
    event: str
    body: bytes
    instance: str

    @property
    def payload(self):
        return json.loads(self.body)[self.type]

    def headers(self, secret=WEBHOOK_SECRET):
        """A secret of None leaves the webhook unsigned."""
        headers = {
            "User-Agent": "Discourse",
            "X-Discourse-Instance": self.instance,
            "X-Discourse-Event-Id": str(self.id),
            "X-Discourse-Event-Type": self.type,
            "X-Discourse-Event": self.event,
        }
        if secret is not None:
            headers["X-Discourse-Event-Signature"] = "sha256=" + hmac.digest(secret.encode(), self.body, "sha256").hex()
        return headers

    def deliver(self, url, secret=WEBHOOK_SECRET):
        """Send it over HTTP, and return the status."""
        target = urlsplit(url)
        with closing(HTTPConnection(target.hostname, target.port, timeout=20)) as connection:
            headers = self.headers(secret) | {"Content-Type": "application/json"}
            connection.request("POST", target.path, self.body, headers)
            return connection.getresponse().status

    def deliver_with(self, client, path="/hooks/discourse/", secret=WEBHOOK_SECRET):
        """Send it through Django's test client, and return the status."""
        return client.post(path, self.body, content_type="application/json", headers=self.headers(secret)).status_code
