"""A result that is small in the sandbox and huge when written out is refused before the worker holds it."""

import tracemalloc

import pytest

from postsfilter_workflows.runtime import items
from tests.workflows.helpers import giving, node, run_chain, succeeding

pytestmark = pytest.mark.django_db

MEGABYTE = "'a' * 1000000"
DOUBLED = "x = []\nfor n in range(60):\n    x = [x, x]\nreturn {'x': x}"
IN_A_CLASS = f"class A:\n    pass\na = A()\na.x = [{MEGABYTE}] * 300\nreturn {{'x': a}}"


def code(source, settings=None, **parameters):
    return node("Code", "code", settings, code=source, **parameters)


def template(text):
    return node("Text", "template", template=text)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (code(f"s = {MEGABYTE}; return {{'x': [s] * 3000}}"), "the limit is 256 MB. Its result is too large"),
        (code(f"return {{'x': [{MEGABYTE}] * 30}}", memory_limit_mb=16), "the limit is 16 MB"),
        (code(f"return {{'x': [{MEGABYTE}] * 300}}", memory_limit_mb=2048), "at most 200 MB of items"),
        (code("return {'x': ['\\x01' * 1000000] * 50}"), "too large"),
        (code("return {'x': [10 ** 4000] * 10000}", memory_limit_mb=4), "too large"),
        (code(DOUBLED, memory_limit_mb=1), "too large"),
        (code(IN_A_CLASS), "too large"),
        (template(f"{{% for s in [{MEGABYTE}] * 1000 %}}{{{{ s }}}}{{% endfor %}}"), "too large"),
        (template(f"{{% for s in [{MEGABYTE}] * 230 %}}{{{{ s }}}}{{% endfor %}}"), "may write at most 200 MB"),
        (template("{{ '*' * 3000000 }}"), "may have 2,000,000 characters"),
        (node("If", "if", condition=f"{{{{ [{MEGABYTE}] * 3000 }}}}"), "too large"),
        (node("If", "if", condition=f"{{{{ [{MEGABYTE}] * 230 }}}}"), "expressions may give at most 200 MB"),
    ],
)
def test_refused_before_it_is_copied(last, message):
    tracemalloc.start()
    try:
        error = run_chain(last).error
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (message in error, peak < 30 * 2**20) == (True, True), (error, peak)


def test_a_node_that_goes_on_after_errors_gives_one_error_for_too_much(monkeypatch):
    monkeypatch.setattr(items, "MAX_BYTES", 10_000)
    much = code("return [{'x': 'a' * 990}] * 11", {"on_error": "continue"})
    assert succeeding(much) == [{"error": "A node may give at most 200 MB of items."}]


def test_one_item_whose_expression_is_too_large_does_not_cost_the_others_their_turn():
    check = node("If", "if", {"on_error": "continue"}, condition=f"{{{{ [{MEGABYTE}] * json.n }}}}")
    assert run_chain(giving({"n": 3000}, {"n": 1}), check).nodes["If"].outputs == {"false": 1, "true": 1}


def test_a_long_error_and_long_output_are_cut():
    result = run_chain(code("print('\\n' * 5000000)\nraise ValueError('a' * 5000000)"))
    assert (len(result.error) < 2_100, len(result.nodes["Code"].log)) == (True, 502)
