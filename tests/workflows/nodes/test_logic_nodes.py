import pytest

from postsfilter.testing import temporary_registration
from postsfilter_workflows.definitions.definition import read_definition
from tests.docs.pages import blocks
from tests.workflows.helpers import START, chain, execute, giving, graph, node, run_chain, succeeding

pytestmark = pytest.mark.django_db

NUMBERS = giving({"n": 1}, {"n": 2}, {"n": 3})


def code(source, name="Code", settings=None, **parameters):
    return node(name, "code", settings, code=source, **parameters)


def test_code_over_all_items_and_each():
    assert succeeding(NUMBERS, code("return {'sum': sum(item['json']['n'] for item in items)}")) == [{"sum": 6}]
    assert succeeding(NUMBERS, code("items[::-1][:1]")) == [{"n": 3}]
    each = code("print('at', index)\nif index != 1:\n    return {'twice': item['json']['n'] * 2}", mode="each_item")
    result = run_chain(NUMBERS, each)
    assert result.last == [{"twice": 2}, {"twice": 6}]
    assert [entry["message"] for entry in result.nodes["Code"].log] == ["at 0", "at 1", "at 2"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef f():\n    return x / 0\nreturn f()", "ZeroDivisionError: division by zero (line 3)"),
        ("x = 1\nx = (", "(line 2)"),
        ("return 5", "not int"),
        ("x = 1", "not NoneType"),
        ("return {'x': open('notes.txt').read()}", "PermissionError"),
        ("import socket", "ModuleNotFoundError"),
        ("import os\nreturn dict(os.environ)", "(line 2)"),
        ("return {'x': 10 ** 5000, 'y': {(1, 2): 3}}", "cannot be stored"),
    ],
)
def test_code_errors(source, message):
    assert message in run_chain(code(source)).error


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ len(items) }} on {{ run.date }}", "3 on 2026-06-15"),
        (
            "{% for item in items %}\n  {% if item.json.n > 2 %}\nbig\n"
            "  {% elif item.json.n > 1 %}\nmid\n{% else %}\nsmall\n{% endif %}\n{% endfor %}",
            "small\nmid\nbig",
        ),
        ("{% for key, value in items[0].json.items() %}{{ key }}={{ value }}{% endfor %}", "n=1"),
        ("{{ {'a': {'b': -1}}['a']['b'] }} {{ '{{' }} {{ None }}", "-1 {{"),
        ("{{ '# *x*\\n<b>' }} {{ markdown('*x*') }}", r"\# \*x\* \<b\> *x*"),
        ("{{ nodes.Given.items[1].json.n }} {{ nodes['Given']['items'][2].json.n }}", "2 3"),
    ],
)
def test_template(template, text):
    assert succeeding(NUMBERS, node("Text", "template", template=template)) == [{"text": text}]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\n{{ items[0].json.m }}", "m (there are: n) (line 2)"),
        ("a\n\n{% if true %}", "endif is missing"),
        ("a\n{% endfor %}", "Line 2: endfor has no for"),
        ("{{ 1 + }}", "not an expression"),
        ("{{ json.n }}", "mode each_item"),
        ("{{ 1", "never closed"),
        ("{% include 'x' %}", "A tag is one of"),
    ],
)
def test_template_errors(template, message):
    assert message in run_chain(NUMBERS, node("Text", "template", template=template)).error


def test_printing_a_lot_is_no_error():
    log = run_chain(code("for n in range(30000):\n    print('a' * 50)\nreturn []")).nodes["Code"].log
    assert (len(log), "left out" in log[-1]["message"]) == (501, True)


def test_a_condition_that_is_always_true_is_refused_without_publishing_too():
    assert "always true" in run_chain(NUMBERS, node("If", "if", condition="{{ json.n }} > 9")).error


def test_an_items_text_is_never_evaluated():
    each = node("Text", "template", mode="each_item", template="{{ json.x }}")
    assert succeeding(giving({"x": "{{ 7 }}"}), each) == [{"x": "{{ 7 }}", "text": "{{ 7 }}"}]


def forked(limit, merge_mode="append"):
    nodes = [START, NUMBERS, node("If", "if", condition=f"{{{{ json.n > {limit} }}}}")]
    nodes += [code("return items", "Big"), code("return items", "Small"), node("Merge", "merge", mode=merge_mode)]
    links = [("Start", "Given"), ("Given", "If"), ("If", "Big", "true"), ("If", "Small", "false")]
    return execute(graph(nodes, [*links, ("Big", "Merge"), ("Small", "Merge")]))


def test_if_and_merge():
    assert forked(1).last == [{"n": 2}, {"n": 3}, {"n": 1}]
    assert forked(1, "position").last == [{"n": 2, "n_2": 1}, {"n": 3}]


@pytest.mark.parametrize("mode", ["append", "position"])
def test_an_empty_branch_is_skipped_and_blocks_nothing(mode):
    result = forked(9, mode)
    assert (result.nodes["Big"].status, result.last) == ("skipped", [{"n": 1}, {"n": 2}, {"n": 3}])


@pytest.mark.parametrize(("on_error", "status", "merged"), [("stop", "error", 0), ("continue", "success", 4)])
def test_a_failed_branch(on_error, status, merged):
    nodes = [START, NUMBERS, code("1 / 0", settings={"on_error": on_error}), node("Merge", "merge")]
    result = execute(graph(nodes, [("Start", "Given"), ("Start", "Code"), ("Given", "Merge"), ("Code", "Merge")]))
    assert (result.status, len(result.last), len(result.jsons["Given"])) == (status, merged, 3)


@pytest.mark.parametrize(
    ("chosen", "names", "warnings"),
    [
        (None, ["Start", "Bad", "Given"], 1),
        ([], ["Start", "Bad", "Given"], 1),
        (["Given"], ["Given"], 0),
        ([1], ["Bad"], 1),
    ],
)
def test_include_outputs_from(chosen, names, warnings):
    looking = code(
        "return {'names': list(nodes), 'warnings': len(warnings)}", settings={"include_outputs_from": chosen}
    )
    nodes = code("1 / 0", "Bad", {"on_error": "continue"}), NUMBERS, looking
    assert succeeding(*nodes) == [{"names": names, "warnings": warnings}]
    assert read_definition(chain(*nodes)).as_json()["nodes"][-1].get("include_outputs_from") == (
        names if chosen else None
    )


def test_the_plugin_guides_node():
    names = {}
    [example] = [block for block in blocks("plugins.md", "python") if "add_node_type(" in block]
    exec(example, names)
    with temporary_registration() as registry:
        names["register"](registry)
        assert succeeding(NUMBERS, node("Shout", "shout", text="no {{ json.n }}"))[2] == {"text": "NO 3"}
