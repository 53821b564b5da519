import pytest

from tests.workflows.helpers import giving, new_topic, node, run_chain

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("json.m", "There is no field m (there are: n, none, tags)"),
        ("json.none.name", "There is no field name (what comes before it is null)"),
        ("json.tags.name", "There is no field name (what comes before it is a list)"),
        ("json.tags[0]", "It may be empty"),
        ("json.tags['a']", "go by number"),
        ("title", "Nothing is called title"),
        ("1 / 0", "It divides by zero"),
        ("'a' + json.n", "Write str(…) around a number"),
        ("json.n + 'a'", "Write str(…) around a number"),
        ("'a' + json.none", "A value is null"),
        ("json.none.upper()", "A value is null"),
        ("json.n +", "with each quote and bracket closed"),
    ],
)
def test_an_expressions_mistake_is_told_in_plain_words(expression, words):
    given, text = giving({"n": 1, "none": None, "tags": []}), f"{{{{ {expression} }}}}"
    for last in (node("If", "if", condition=text), node("Text", "template", mode="each_item", template=text)):
        error = run_chain(given, last).error
        assert (words in error, "Error" in error) == (True, False), error


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (new_topic(category="nope"), "category: Category not found: system sees none called “nope”."),
        (node("Call", "http_request", url="not a url"), "url: The address must begin with http://"),
    ],
)
def test_a_test_names_the_parameter_that_cannot_work(last, words):
    assert words in run_chain(last, dry_run=True).error
