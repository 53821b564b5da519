import os

import pytest

from postsfilter_reports.llm import client
from postsfilter_reports.llm.config import Model

pytestmark = pytest.mark.no_database


@pytest.mark.skipif(not os.environ.get("REAL_MODEL_URL"), reason="Opt in with REAL_MODEL_URL: see docs/reports.md.")
def test_a_real_local_model_answers():
    model = Model("openai:HuggingFaceTB/SmolLM2-135M-Instruct", os.environ["REAL_MODEL_URL"], context_tokens=1_000)
    answer = client.ask(model, "Answer in one word.", "What is the capital of France?")
    print(answer)
    assert "Paris" in answer.text
    assert answer.output_tokens > 0
