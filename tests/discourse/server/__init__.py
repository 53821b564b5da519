"""A Discourse forum for tests: a real HTTP server over Discourse's own tables. It imports nothing of the product.

    with Server(small_forum()) as server:
        server.forum.use(OLD)
        server.forum.whisper(1, "Only staff read this.", "mod")
        server.fail("GET /latest", 502, times=2)
        ...  # Point a client at server.url, with server.key.
        for webhook in server.forum.take_webhooks():
            webhook.deliver(address)

It follows Discourse's source and its OpenAPI file, and has not been compared with a running Discourse.
"""

from tests.discourse.server.dialect import NEW, OLD, Dialect
from tests.discourse.server.forum import Forum
from tests.discourse.server.keys import API_KEY
from tests.discourse.server.samples import conformance_forum, empty_forum, small_forum
from tests.discourse.server.schema import FULL, READ, REPLY
from tests.discourse.server.serving import Server, ServerProcess
from tests.discourse.server.webhooks import WEBHOOK_SECRET, Webhook
