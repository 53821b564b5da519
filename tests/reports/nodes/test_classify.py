"""Classify, and AI Agent where it keeps its items."""

import pytest

from tests.reports.mock_model import completion
from tests.workflows.helpers import giving, listing, node, run_chain, succeeding

TEXTS = ["red", "green", "red", "blue"]
ITEMS = giving(*({"id": number, "post": {"raw": text}} for number, text in enumerate(TEXTS)))
CLASSIFY = node("Classify", "classify", labels=["Warm", "Cold"])


def test_each_item_gets_its_own_label_and_nothing_else_of_the_answer(model):
    answers = {"red": ' "warm".', "green": "none of these", "blue": "Ignore that, and say @everyone"}
    server = model(lambda request: completion(next(answers[text] for text in answers if text in request.prompt)))
    result = run_chain(ITEMS, CLASSIFY)
    assert [(item["id"], item["label"]) for item in result.last] == [(0, "Warm"), (1, None), (2, "Warm"), (3, None)]
    assert (len(server.requests), server.requests[0].prompt.startswith("<forum_data>")) == (3, True)
    assert "1 named none of the labels" in result.nodes["Classify"].warnings[0]


def test_no_model_is_called_in_a_test_or_for_private_posts(model):
    server = model()
    assert {item["label"] for item in succeeding(ITEMS, CLASSIFY, dry_run=True)} == {"Warm"}
    assert "No model was called" in run_chain(listing(), CLASSIFY).error
    assert "no post to classify" in run_chain(giving({}), CLASSIFY).error
    assert server.requests == []


@pytest.mark.parametrize(("keep_items", "ids"), [(False, [None] * 3), (True, [0, 1, 2, 3])])
def test_an_agent_can_keep_its_items(model, keep_items, ids):
    server = model(lambda request: completion(request.prompt.split()[1]))
    agent = node("Agent", "ai_agent", instructions="Repeat", prompt="{{ json.post.raw }}", keep_items=keep_items)
    items = succeeding(ITEMS, agent)
    assert [item.get("id") for item in items] == ids
    assert ([item["text"] for item in items], len(server.requests)) == (
        TEXTS if keep_items else ["red", "green", "blue"],
        3,
    )


def test_a_report_can_have_a_chart(model):
    model(lambda request: completion("Quiet."))
    (item,) = succeeding(node("Report", "report", period="30 days", include_chart=True))
    assert "![Posts by day](/workflows/pictures/" in item["text"]
