import pytest
from django.core.management import call_command

from postsfilter import term
from postsfilter.testing.factories import PostFactory, TopicFactory
from tests.helpers import ids, run

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("keyword", "found_in", "not_found_in"),
    [
        ("uploads", "It is UPLOADING", "reupload"),
        ("the", "the end", "then"),
        ("cafe", "Cafe\u0301 time", "cafeteria"),
        ("STRASSE", "Straße", "stray"),
        ("lodz", "Łódź", "lod"),
        ("мой", "Мой дом", "мои"),
        ("file", "ﬁle", "fill"),
        ("dark mode", "**dark** _modes_", "mode dark"),
        ("uploadi*", "uploading", "uploads"),
        ("happi*", "happiness", "happy"),
        ("dark mo*", "dark mode", "dark side mode"),
        ("c", "plain C.", "C++ and C#"),
        ("c++", "use C++17", "C and C#"),
        ("c#", "C#, mostly", "C and C++"),
        ("page", "see page#top", "pager#top"),
        ("20.04", "Ubuntu 20.04.3", "20 04"),
        ("don't", "I don’t", "Don is here"),
        ("don't*", "I don't", "don"),
        ("sam", "Sam's post", "same"),
        ("homme", "l'homme", "hommage"),
        ("multi-agent", "multi agent systems", "agent, multi"),
        ("max_size", "set MAX_SIZE", "size max"),
        ("北京", "我在北京工作", "京北"),
        ("データ", "このデータは", "テータ"),
        ("서울", "서울에서", "울서"),
        ("python", "用Python写", "用Jython写"),
        ("हिन्दी", "हिन्दी भाषा", "हन्द"),
        ("at t", "AT&amp;T", "at amp t"),
        ("hyphen", "hy\u00adphen", "hy phen"),
        ("a OR b", "a or b", "a"),
        ('NEAR(a b) "x" ^y: !z & \\', "near a b x y z", "a b"),
        ("x" * 200, "x" * 200, "x" * 5000),
    ],
    ids=lambda text: text[:20],
)
def test_keyword(keyword, found_in, not_found_in):
    match = PostFactory(raw=found_in, topic=TopicFactory(title="Zzz"))
    PostFactory(raw=not_found_in, topic=TopicFactory(title="Zzz"))
    assert ids(term("keywords", keyword)) == [match.pk]


def test_a_title_belongs_to_the_first_post_and_no_phrase_spans_it():
    first = PostFactory(raw="mode is broken", topic=TopicFactory(title="All is dark"))
    PostFactory(raw="Same here", topic=first.topic)
    assert ids("keywords:dark") == [first.pk]
    assert ids('keywords:"dark mode"') == ids('keywords:"dark mo*"') == []


@pytest.mark.parametrize("words_before", [254, 255, 950, 999, 1000, 20_000])
@pytest.mark.parametrize("filler", ["the", "w{}"])
def test_a_phrase_is_found_anywhere_in_a_long_post(words_before, filler):
    phrase = " ".join(f"the p{number}" for number in range(50))
    padding = " ".join(filler.format(number) for number in range(words_before))
    post = PostFactory(raw=f"{padding} {phrase} {padding}")
    assert ids(term("keywords", phrase)) == [post.pk]
    assert ids('keywords:"the the p3"') == []


def test_a_thousand_keywords():
    post = PostFactory(raw="w999")
    assert ids(term("keywords", *(f"w{number}" + "*" * (number % 2) for number in range(1000)))) == [post.pk]


@pytest.mark.parametrize(
    ("keyword", "message"),
    [("*", "no word"), ("©", "no word"), ("a " * 101, "100 words"), ("x" * 201, "200 characters")],
)
def test_bad_keywords(keyword, message):
    assert message in run(term("keywords", keyword)).errors[0].message


def test_a_new_language_takes_effect_with_reindex(settings):
    post = PostFactory(raw="Die Häuser are running")
    settings.POSTSFILTER_LANGUAGE = "german"
    assert (ids("keywords:run"), ids("keywords:haus")) == ([post.pk], [])
    call_command("reindex")
    assert (ids("keywords:run"), ids("keywords:haus")) == ([], [post.pk])
