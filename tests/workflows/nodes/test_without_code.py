"""Filter, Sort, Limit, Set fields, Summarize, Table and Chart."""

import re

import pytest
from bs4 import BeautifulSoup

from postsfilter import PostsFilter, posting, summarize
from postsfilter.content import cook
from postsfilter_workflows.engine import dispatch
from postsfilter_workflows.models import Picture, Run
from tests.helpers import actor, browser_client
from tests.workflows.helpers import START, execute, giving, graph, listing, new_topic, node, run_chain, succeeding
from tests.workflows.mail_server import mail_server

pytestmark = pytest.mark.usefixtures("small")

ITEMS = giving(
    {"id": 1, "n": 10, "name": "Émile", "tags": ["Bug"], "ok": True},
    {"id": 2, "n": None, "name": "", "tags": [], "ok": False},
    {"id": 3, "n": 9, "name": "ada", "tags": ["bugs"], "ok": False},
)


def ids_after(kind, **parameters):
    return [item["id"] for item in succeeding(ITEMS, node("Node", kind, **parameters))]


@pytest.mark.parametrize(
    ("field", "comparison", "value", "expected"),
    [
        ("n", "more_than", "9", [1]),
        ("n", "at_most", "{{ 9.5 }}", [3]),
        ("json.n", "does_not_equal", 9, [1, 2]),
        ("name", "equals", "ÉMILE", [1]),
        ("name", "contains", "D", [3]),
        ("tags", "contains", "bug", [1]),
        ("tags", "does_not_contain", "bug", [2, 3]),
        ("ok", "equals", "no", [2, 3]),
        ("ok", "equals", False, [2, 3]),
        ("name", "is_empty", None, [2]),
        ("ok", "is_not_empty", None, [1, 2, 3]),
    ],
)
def test_filter(field, comparison, value, expected):
    assert ids_after("filter", field=field, comparison=comparison, value=value) == expected


def test_sort_limit_and_set_fields():
    assert [ids_after("sort", field="n", direction=each) for each in ("ascending", "descending")] == [
        [3, 1, 2],
        [1, 3, 2],
    ]
    assert [ids_after("limit", count=2, keep=each) for each in ("first", "last")] == [[1, 2], [2, 3]]
    assert ids_after("set_fields", fields={"id": "{{ json.id * 2 }}"}) == [2, 4, 6]
    assert succeeding(ITEMS, node("Set", "set_fields", fields={"a": "b"}, keep_other_fields=False))[0] == {"a": "b"}


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        ("filter", {"field": "nmae", "value": "x"}, "Did you mean name?"),
        ("filter", {"field": "n", "value": "many"}, "is a number"),
        ("filter", {"field": "n", "value": "nan"}, "is a number"),
        ("filter", {"field": "n"}, "Give a value"),
        ("filter", {"field": "n", "value": "{{ null }}"}, "gave nothing"),
        ("filter", {"field": "tags", "value": "bug"}, "several values"),
        ("sort", {"field": "tags"}, "only texts, or only numbers"),
        ("table", {"columns": ["n"], "headings": ["A", "B"]}, "1 columns and 2 headings"),
        ("chart", {"label_field": "id", "value_fields": ["name"]}, "must hold numbers"),
    ],
)
def test_mistakes(kind, parameters, message):
    assert message in run_chain(ITEMS, node("Node", kind, **parameters)).error


def test_a_merge_by_position_warns_of_different_lengths():
    nodes = [START, ITEMS, giving({}, name="Short"), node("Merge", "merge", mode="position")]
    result = execute(graph(nodes, [("Start", "Given"), ("Start", "Short"), ("Given", "Merge"), ("Short", "Merge")]))
    assert "The branches have 3 and 1 items" in result.nodes["Merge"].warnings[0]


def test_a_table_links_titles_and_keeps_them_text():
    title = "a | b [c](https://x.example) <img src=x>"
    first = posting.create_topic(actor("sam"), title, "Text")
    table = node("Table", "table", columns=["post.topic_title", "post.like_count", "post.tags"])
    result = succeeding(listing(actor_username="anonymous"), table, new_topic(raw="{{ json.text }}"))
    page = BeautifulSoup(result[0]["post"]["cooked"], "html.parser")
    assert [cell.text for cell in page.select("th, tr:first-child td")] == [
        "Topic title",
        "Like count",
        "Tags",
        title,
        "0",
        "",
    ]
    assert (page.a["href"], len(page.select("a")), page.img) == (first.url, 3, None)
    assert succeeding(giving(), table) == [{"text": "Nothing matched."}]


def test_a_title_that_set_fields_copies_is_still_escaped():
    posting.create_topic(actor("sam"), "![x](https://x.example/a.png)", "Text")
    copy = node("Set", "set_fields", fields={"text": "New: {{ json.post.topic_title }}"})
    result = succeeding(listing(actor_username="anonymous", max_results=1), copy, new_topic(raw="{{ json.text }}"))
    assert "<img" not in cook(result[0]["post"]["raw"])


PERIOD = {"created_after": "2026-01-01", "created_before": "2026-01-04"}
DAYS = node("Days", "summarize", group_by="day", **PERIOD)
CHART = node("Chart", "chart", label_field="name", value_fields=["posts", "answered_share"], title="$5 or $6 [a day]")


class TestSummarize:
    def test_it_gives_the_figures_of_what_everyone_may_see(self):
        expected = summarize(PostsFilter("after:2026-01-01 before:2026-01-04"))["totals"]
        (totals,) = succeeding(node("Sum", "summarize", **PERIOD))
        assert ({name: totals[name] for name in expected}, totals["posts"]) == (expected, 2)
        assert [(day["name"], day["posts"]) for day in succeeding(DAYS)] == [
            ("2026-01-01", 1),
            ("2026-01-02", 1),
            ("2026-01-03", 0),
        ]
        figures = succeeding(node("Sum", "summarize", give="figures", compare=True, **PERIOD))
        assert figures[0] == {"figure": "Posts", "value": "2", "previous": "0", "change": "up"}
        assert {"kind": "tag", "name": "bug", "posts": 2, "previous_posts": 0} in succeeding(
            node("Sum", "summarize", give="rising", **PERIOD)
        )

    def test_private_counts_are_not_published(self):
        result = run_chain(node("Sum", "summarize", actor_username="sam"), new_topic(raw="{{ json.posts }} posts"))
        assert "narrower audience" in result.error


class TestChart:
    def test_it_is_shown_to_the_readers_of_its_post_and_outlasts_the_run(self, settings, monkeypatch):
        (made,) = succeeding(DAYS, CHART, new_topic(raw="{{ json.text }}", category="VIP"))
        picture = BeautifulSoup(made["post"]["cooked"], "html.parser").img
        succeeding(DAYS, CHART)
        Run.objects.all().delete()
        monkeypatch.setattr(dispatch, "_list_states", lambda **_: [])
        dispatch.delete_expired()
        assert Picture.objects.count() == 1
        assert browser_client("sam").get(picture["src"]).content.startswith(b"\x89PNG")
        assert browser_client("mod").get(picture["src"]).status_code == 404

    def test_it_is_inside_an_email(self, settings):
        with mail_server(settings) as server:
            succeeding(DAYS, CHART, node("Mail", "email", to="a@example.org", subject="Días", body="É {{ json.text }}"))
        (message,) = server.messages
        kinds = [part.get_content_type() for part in message.walk()]
        assert kinds == ["multipart/alternative", "text/plain", "multipart/related", "text/html", "image/png"]
        *_, html, image = message.walk()
        assert image["Content-ID"] == "<{}>".format(re.search(r'src="cid:(\w+)"', html.get_content())[1])
        assert (image.get_content()[:4], "invalid" in message.get_body("plain").get_content()) == (b"\x89PNG", False)

    def test_another_runs_picture_is_not_sent(self, mailoutbox, settings):
        settings.POSTSFILTER_BASE_URL = "https://posts.example"
        (chart,) = succeeding(DAYS, CHART)
        succeeding(node("Mail", "email", to="a@example.org", subject="Quoted", body=chart["text"]))
        assert "image/png" not in mailoutbox[0].message().as_string()
