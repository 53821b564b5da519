import json
import random
from functools import cache

import pytest

from tests.workflows.helpers import mock_server

SYNONYMS = {"mobile": "phone", "compile": "build", "ale": "beer"}


@cache
def _word_vector(word):
    rng = random.Random(SYNONYMS.get(word, word))
    return [rng.gauss(0, 1) for _ in range(200)]


def _embed(text):
    return [sum(values) for values in zip(*map(_word_vector, text.lower().split()), strict=True)]


@pytest.fixture
def server(db, settings):
    """An embeddings server for which a text means the sum of its words. Set `answer` to make it misbehave."""

    def answer(request):
        texts = json.loads(request.body)["input"]
        running.texts += texts
        data = [{"index": number, "embedding": _embed(text)} for number, text in enumerate(texts)]
        return running.answer({"data": data[::-1]})

    with mock_server(answer) as running:
        running.texts, running.embed, running.answer = [], _embed, lambda body: (200, body)
        settings.POSTSFILTER_EMBEDDINGS_URL = f"{running.url}/v1"
        settings.POSTSFILTER_EMBEDDINGS_MODEL = "words"
        yield running
