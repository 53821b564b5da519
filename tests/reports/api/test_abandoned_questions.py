"""A question that nobody waits for gives the model's slot back."""

import asyncio
import json
import threading

import pytest
from django.test import override_settings

from postsfilter.auth.tokens import create_token
from postsfilter.site import asgi
from tests.helpers import actor, api_client
from tests.reports.mock_model import completion
from tests.workflows.helpers import until

ROUTE = "/api/research/query/"


@pytest.fixture
def server(model, settings):
    """It has one slot, and never answers the question "Hang"."""
    ended = threading.Event()
    settings.POSTSFILTER_LLM_CONCURRENCY = 1
    yield model(lambda request: ended.wait(40) and None if "Hang" in request.prompt else completion("tag:bug"))
    ended.set()


def ask(question, **options):
    return api_client("ada").post(ROUTE, {"question": question, **options}, content_type="application/json")


@override_settings(POSTSFILTER_LLM_TIMEOUT_SECONDS=30)
def assert_the_slot_is_free():
    assert ask("Bugs?").json()["query"] == "tag:bug"


@pytest.mark.parametrize("options", [{}, {"keep_alive": True}])
def test_under_asgi(server, options, request):
    # An idle thread would keep its connection to the test database.
    request.addfinalizer(asgi._threads.close)
    headers = {"host": "testserver", "content-type": "application/json"}
    headers["authorization"] = f"Token {create_token(actor('ada'))}"
    scope = {"type": "http", "method": "POST", "path": ROUTE, "query_string": b"", "client": ("127.0.0.1", 1)}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    messages = [{"type": "http.request", "body": json.dumps({"question": "Hang", **options}).encode()}]

    async def receive():
        if messages:
            return messages.pop()
        await asyncio.to_thread(until, lambda: server.requests, 30)
        return {"type": "http.disconnect"}

    asyncio.run(asyncio.wait_for(asgi.application(scope, receive, lambda message: asyncio.sleep(0)), 45))
    assert_the_slot_is_free()
    assert [hasattr(request, "ended") for request in server.requests] == [False, True]


def test_under_wsgi_also_while_it_waits_for_a_slot(server):
    hung = ask("Hang", keep_alive=True)
    while not server.requests:
        assert next(hung.streaming_content) == b" "
    waiting = ask("Hang too", keep_alive=True)
    assert next(waiting.streaming_content) == b" "
    waiting.close()
    hung.close()
    assert_the_slot_is_free()
    assert len(server.requests) == 2
    assert json.loads(ask("Bugs?", keep_alive=True).getvalue())["query"] == "tag:bug"


def test_one_time_limit_covers_every_retry(server, settings):
    assert_the_slot_is_free()
    settings.POSTSFILTER_LLM_TIMEOUT_SECONDS = 0.5
    refused = ask("Hang")
    assert (refused.status_code, "did not answer in 0.5 seconds" in refused.text) == (400, True)
    assert "did not answer" in json.loads(ask("Hang", keep_alive=True).getvalue())["errors"][0]["message"]
    assert len(server.requests) <= 3
