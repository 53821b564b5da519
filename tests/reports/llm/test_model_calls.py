"""What is sent to a model's server, and what is said when it refuses."""

import json

import pytest

from postsfilter_reports.llm import client
from postsfilter_reports.llm.config import Model, load_model
from postsfilter_workflows.errors import NodeError, TemporaryError
from tests.reports.mock_model import completion
from tests.workflows.helpers import mock_server
from tests.workflows.mail_server import free_port

LIMITS = {"max_tokens", "max_completion_tokens"}


def ask(url, provider="openai"):
    return client.ask(Model(f"{provider}:mock", url, "sk-hunter2"), "Be brief", "Hello").text


def limits_sent(server):
    return [LIMITS & json.loads(request.body).keys() for request in server.requests]


@pytest.fixture(autouse=True)
def _no_retries(monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", 0)


def test_the_length_limit_has_the_name_that_the_server_takes():
    refused = None

    def answer(request):
        if refused in json.loads(request.body):
            return 400, {"error": {"message": f"Unsupported parameter: '{refused}' is not supported with this model."}}
        return completion("Fine")

    with mock_server(answer) as server:
        # A local server, then a gateway to a reasoning model, and then a strict old server at the same address.
        for refused in (None, "max_tokens", "max_tokens", "max_completion_tokens"):  # noqa: B007
            assert ask(server.url) == "Fine"
    old, new = {"max_tokens"}, {"max_completion_tokens"}
    assert limits_sent(server) == [old, old, new, new, new, old]


@pytest.mark.parametrize(
    ("provider", "status", "body", "expected"),
    [
        (
            "openai",
            401,
            {"error": {"message": "Wrong key sk-hunter2", "type": "invalid_request_error"}},
            "401: Wrong key [key]. Check POSTSFILTER_LLM_API_KEY.",
        ),
        (
            "anthropic",
            404,
            {"type": "error", "error": {"type": "not_found_error", "message": "model: mock"}},
            "404: model: mock. Check POSTSFILTER_LLM_MODEL and POSTSFILTER_LLM_BASE_URL.",
        ),
        (
            "openai",
            400,
            {"error": {"message": "Error code: 400 - {'error': {'message': \"The model's context is full\"}}"}},
            "400: The model's context is full. Check POSTSFILTER_LLM_CONTEXT_TOKENS",
        ),
        ("openai", 400, {"error": "max_tokens must be below 9"}, "400: max_tokens must be below 9. Check"),
        ("openai", 422, {"detail": [{"loc": ["body"], "msg": "Field required"}]}, "422: Field required. Check"),
        ("openai", 429, {"error": {"message": "Slow down", "code": "insufficient_quota"}}, "account's credit"),
        ("openai", 502, "<html><h1>Bad gateway</h1></html>", "answered 502. Try again later."),
        ("openai", 500, {"trace": {"line": 1}}, "answered 500. Try again later."),
        ("openai", 200, {"choices": "nonsense"}, "could not be read. Check POSTSFILTER_LLM_BASE_URL."),
    ],
)
def test_an_error_is_a_sentence_and_a_fix(provider, status, body, expected):
    with mock_server(lambda request: (status, body)) as server, pytest.raises(NodeError) as raised:
        ask(server.url, provider)
    assert expected in str(raised.value)
    assert not set("{}<") & set(str(raised.value))
    assert (len(server.requests), isinstance(raised.value, TemporaryError)) == (1, status in (200, 429, 500, 502))


def test_an_error_names_the_entry_of_a_named_model(settings):
    settings.POSTSFILTER_LLM_MODELS = {"local": {"model": "openai:m", "base_url": f"http://127.0.0.1:{free_port()}"}}
    with pytest.raises(TemporaryError, match=r"cannot be reached.* of “local” in POSTSFILTER_LLM_MODELS"):
        client.ask(load_model("local"), "Be brief", "Hello")


def test_a_call_can_be_stopped_while_it_waits_and_before_it_is_sent(settings):
    def stop():
        raise NodeError("Stopped")

    settings.POSTSFILTER_LLM_CONCURRENCY = 1
    with mock_server(lambda request: completion("Fine")) as server:
        model = Model("openai:mock", server.url)
        with client._get_semaphore(1), pytest.raises(NodeError, match="Stopped"):
            client.ask(model, "Be brief", "Hello", stop)
        with pytest.raises(NodeError, match="Stopped"):
            client.ask(model, "Be brief", "Hello", before_sending=stop)
        assert server.requests == []
        assert ask(server.url) == "Fine"


def test_an_unknown_model_is_answered_with_the_known_ones(settings):
    settings.POSTSFILTER_LLM_MODELS = {"local": {"model": "openai:m"}, "large": {"model": "openai:l"}}
    with pytest.raises(NodeError, match=r"no entry “gpt-4”. Leave the model empty .* one of: local, large\."):
        load_model("gpt-4")
