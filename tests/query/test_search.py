import pytest
from hypothesis import given
from hypothesis import strategies as st

from postsfilter import PostsFilter, parse, parse_search
from postsfilter.text import meaning
from tests.helpers import CASES, actor
from tests.query.strategies import PIECES

pytestmark = pytest.mark.usefixtures("forum")


@pytest.fixture(autouse=True)
def _without_meaning(monkeypatch):
    monkeypatch.setattr(meaning, "is_available", lambda: False)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("android build fails", "keywords:android,build,fails"),
        (
            'android build category:support -windows "dark mode"',
            'keywords:android,build keywords:"dark mode" -keywords:windows category:support',
        ),
        ("Why doesn’t my wallet sync, and what's the fix (if any)?", "keywords:wallet,sync,fix"),
        ("android or ios, Android", "keywords:android,ios"),
        ("android AND ios NOT windows", "keywords:android keywords:ios -keywords:windows"),
        ("NOT NULL constraint failed: user.id", "keywords:NULL,constraint,failed,user.id"),
        ("TypeError: x is undefined (main.js:12", "keywords:TypeError,x,undefined,main.js:12"),
        ("Error: can't open 'C:\\tmp' --force -1", "keywords:Error,open,C:\\tmp,force,1"),
        ("std::vector<int> c++ c# migrat* **bold** *", "keywords:std::vector,int,c++,c#,migrat*,bold"),
        ("see https://example.com/a?b=1.", "keywords:see,https://example.com/a?b=1"),
        ('a 27" screen on localhost:3000', "keywords:27,screen,localhost:3000"),
        ("北京天气，apk安装", "keywords:北京,京天,天气,apk,安装"),
        ("ビルドが失敗します", "keywords:ビル,ルド,ドが,が失,失敗,敗し"),
        ("to be or not to be", 'keywords:"to be or not to be"'),
        ('the "dark mode"', 'keywords:"dark mode"'),
        ("crash and (tag:bug or tag:urgent) not status:open", "keywords:crash (tag:bug OR tag:urgent) -status:open"),
        ("after:7 days ago crash tag:bug, urgent 🚀", 'keywords:crash,🚀 after:"7 days ago" tag:bug,urgent'),
        ("crash -topic_has:(group:staff likes:>1) log", "keywords:crash,log -topic_has:(group:staff likes:>1)"),
        ("crash @sam #support #include", "keywords:crash,#include username:sam category:support"),
        (f"hash {'f' * 300}", "keywords:hash"),
    ],
)
def test_words_become_ranked_terms(text, query):
    searched = parse_search(text, actor("ada"))
    assert str(searched) == f"{query} order:relevance"
    assert PostsFilter(searched, actor("ada")).errors == []


def test_an_order_is_added_only_if_there_is_none_and_words_to_rank_by():
    assert str(parse_search("crash order:likes")) == "keywords:crash order:likes"
    assert str(parse_search("-crash tag:bug")) == "-keywords:crash tag:bug"
    within = parse("tag:a OR tag:b order:oldest")
    assert str(parse_search("crash", within=within)) == "keywords:crash (tag:a OR tag:b) order:oldest"


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("android catgory:support", "catgory:support"),
        ("android catgory: support", "catgory: support"),
        ("android views:100", "views:100"),
        ("android likes>5", "likes>5"),
        ("android after:someday", "after:someday"),
        ("android OR tag:android", "android"),
        ("(android OR tag:android) build", "android"),
        ("topic_has:(android)", "android"),
        ("android (tag:bug", "("),
        ("android tag:bug)", ")"),
        ("tag:bug AND", "AND"),
        ("tag:bug ???", "???"),
        ("???", "???"),
    ],
)
def test_a_mistaken_filter_stays_an_error_in_its_place(text, fragment):
    (error,) = PostsFilter(parse_search(text)).errors
    assert text[error.start : error.end] == fragment


def test_a_hidden_name_is_a_word_like_an_unknown_one():
    assert str(parse_search("#legal-hold", actor("ada"))) == "tag:legal-hold"
    assert str(parse_search("#legal-hold")) == "keywords:#legal-hold order:relevance"


def test_a_valid_query_keeps_its_meaning():
    guardian = actor("ada").snapshot()
    valid = [case["query"] for case in CASES if not PostsFilter(case["query"], guardian).errors]
    assert len(valid) > 100
    assert [text for text in valid if parse_search(text, guardian) != parse(text)] == []


def test_meaning_is_an_alternative_to_the_words(monkeypatch):
    monkeypatch.setattr(meaning, "is_available", lambda: True)
    expected = '(keywords:build,fails OR about:"my build fails") -keywords:ios tag:bug order:relevance'
    assert str(parse_search("my build fails -ios tag:bug")) == expected


@given(st.lists(st.sampled_from([*PIECES, "tag:", "bug", " the ", "北", "#", "（"]) | st.text(max_size=3), max_size=9))
def test_any_text_gives_errors_or_a_query_that_can_be_saved(pieces):
    posts_filter = PostsFilter(parse_search(text := "".join(pieces)))
    if not posts_filter.errors:
        assert parse(str(posts_filter.query)) == posts_filter.query
        assert bool(str(posts_filter.query)) == bool(text.strip())
