import pytest
from hypothesis import given
from hypothesis import strategies as st

from postsfilter.language.tokens import tokenize
from postsfilter.query.completion import complete
from postsfilter.query.description import describe_query
from postsfilter.testing.factories import MemberFactory
from postsfilter.text.analyser import read_phrase
from postsfilter.text.highlight import snippet
from tests.helpers import CASES, actor, run
from tests.query.strategies import PIECES

pytestmark = pytest.mark.usefixtures("forum")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("cat|", ["category:"]),
        ("tag:bug -exclude_stat| likes:1", ["tag:bug -exclude_status: likes:1"]),
        ("ta|g:bug", ["tag:bug"]),
        ("tag:bug or|", ["tag:bug order:", "tag:bug OR "]),
        ("(tags:bug, ur|g)", ["(tags:bug, urgent)"]),
        ("topic_type:|", ["topic_type:regular", "topic_type:draft"]),
        ("-category:=FILE|", ["-category:=support/bugs/uploads"]),
        ('after:"7 d|', ['after:"7 days ago"']),
        ("order:li|", ["order:likes"]),
        (") username:@é|", [") username:Éric"]),
        ("nosuch:|", []),
    ],
)
def test_completion(typed, completed):
    text = typed.replace("|", "")
    result = complete(text, typed.index("|"), actor("sam"))
    assert [text[: result.start] + option.text + text[result.end :] for option in result.options] == completed


@given(
    st.lists(st.sampled_from([piece for piece in PIECES if piece not in "\0\ud800"]), max_size=8).map("".join),
    st.data(),
)
def test_any_text_has_tokens_and_completions(text, data):
    assert "".join("".join(text[token.start : token.end] for token in tokenize(text)).split()) == "".join(text.split())
    position = data.draw(st.integers(0, len(text)))
    result = complete(text, position, actor("ada"))
    assert 0 <= result.start <= position <= result.end <= len(text)


@pytest.mark.parametrize(
    ("query", "sentence"),
    [
        ("", "All posts; newest first."),
        (
            "category:=support (tag:bug+urgent OR likes:>5) -tag:* after:7 days ago",
            "Posts in Support itself, (tagged bug and urgent or with more than 5 likes), without any tag,"
            " and written on or after 8 June 2026, 12:00 UTC; newest first.",
        ),
        (
            "-(username:@me topic_replies:1) topic_before:june order:likes max_results:5",
            "Posts not (by you and in a topic with exactly 1 reply) and in a topic started before 1 June 2026;"
            " most liked first, at most 5.",
        ),
    ],
)
def test_description(query, sentence):
    assert describe_query(run(query)) == sentence


def test_a_parenthesis_that_closes_nothing_is_still_a_token():
    assert [token.kind for token in tokenize(") a:b))")] == [
        "parenthesis",
        "key",
        "value",
        "parenthesis",
        "parenthesis",
    ]


def test_every_valid_case_has_a_sentence():
    assert all(
        describe_query(run(case["query"], "ada")).endswith(".") for case in CASES if "ada" in case.get("ids", ())
    )


@pytest.mark.parametrize(
    ("keywords", "text", "marked"),
    [
        (["upload"], "Uploading, re-uploads; upl", "[Uploading], re-[uploads]; upl"),
        (["dark mode", "mode"], "dark Modes, dark", "[dark Modes], dark"),
        (["caf*", "c++"], "C, C++ and Café", "C, [C++] and [Café]"),
        (["北京"], "我在北京工作", "我在[北京]工作"),
        (["needle"], "hay " * 100 + "needle" + " hay" * 100, "…" + "hay " * 14 + "[needle]" + " hay" * 9 + "…"),
    ],
    ids=range(5),
)
def test_highlighting(keywords, text, marked):
    pieces = snippet(text, [read_phrase(keyword, "english") for keyword in keywords], "english", 100)
    assert "".join(f"[{piece.text}]" if piece.is_match else piece.text for piece in pieces) == marked


def test_a_near_name_is_found_among_more_than_can_be_compared(monkeypatch):
    monkeypatch.setattr("postsfilter.extensions.filter._MAX_NEAR_COMPARED", 2)
    for name in ("wabcde", "wbcdef", "wcdefg", "wombat"):
        MemberFactory(username=name)
    assert run("username:wombta").warnings[0].suggestion == "username:wombat"
