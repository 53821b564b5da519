import json
import re
import time
from contextlib import contextmanager

from tests.workflows.helpers import mock_server


def completion(text, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return 200, {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [choice],
        "usage": usage,
    }


def citing(request):
    """A finding that links to the first post that it was shown, and to one that it was not."""
    first = re.search(r"/t/[\w%-]+/\d+/\d+", request.prompt)
    return completion(f"See [this]({first[0] if first else ''}) and [that](/t/made-up/987654/1).")


@contextmanager
def mock_model(answer=citing, context_tokens=32_000):
    """Records each request with its `instructions`, `prompt` and times. `env` points the product at it."""

    def respond(request):
        sent = json.loads(request.body)
        request.began, request.max_tokens = time.monotonic(), sent["max_tokens"]
        request.instructions, request.prompt = (
            str(sent.get("system") or sent["messages"][0]["content"]),
            str(sent["messages"][-1]["content"]),
        )
        given = answer(request)
        request.ended = time.monotonic()
        return given

    with mock_server(respond) as server:
        server.env = {
            "POSTSFILTER_LLM_MODEL": "openai:mock",
            "POSTSFILTER_LLM_BASE_URL": f"{server.url}/v1",
            "POSTSFILTER_LLM_API_KEY": "sk-hunter2",
            "POSTSFILTER_LLM_CONTEXT_TOKENS": str(context_tokens),
        }
        yield server
