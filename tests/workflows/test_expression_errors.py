import pytest

from tests.workflows.helpers import giving, node, run_chain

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
