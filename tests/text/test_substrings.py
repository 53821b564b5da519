import random

import pytest

from postsfilter import term
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter.text.analyser import analyse, split_words
from postsfilter.text.substrings import implied_phrase
from tests.helpers import ids, run

PIECES = [
    *" ._-'’&#;+/(1²éяßΣς北京かｶﾞ가\u0301\u0306\u3099\u11a8\u200b\u00ad™ʼ\n",
    *(
        "net",
        "Max",
        "don",
        "t",
        "re",
        "amp",
        "&eacute;",
        "&#39;",
        "c++",
        "20",
        ".04",
        " word",
        "_слои",
        "テスト",
        "किताब",
    ),
]


@pytest.mark.no_database
def test_a_text_holds_the_phrase_that_any_part_of_it_implies():
    rng, narrowed = random.Random(1), 0
    for _ in range(10_000):
        text = "".join(rng.choices(PIECES, k=8))
        start, end = sorted(rng.sample(range(len(text) + 1), 2))
        if phrase := implied_phrase(text[start:end]):
            narrowed += 1
            words = analyse(split_words(text), "none").words
            assert " " + " ".join(phrase.tokens) in " " + " ".join(words), (text, text[start:end])
    assert narrowed > 1_000


@pytest.mark.django_db
def test_each_character_stands_for_itself_in_either_case():
    texts = [
        "100%",
        "a_b",
        "a!b",
        "a\\b",
        "[é]*",
        "é?",
        "é.",
        "é\\d",
        "ΟΔΟΣ",
        "straße",
        "İz",
        "ız",
        " net ",
        "я^$|(",
        "\u212a",
    ]
    posts = {text: PostFactory(raw=f"x{text}x", topic=TopicFactory(title="-")).pk for text in texts}
    PostFactory(raw="1000 axb ab é éx e. strasse iz network k", topic=TopicFactory(title="-"))
    typed = {text: text for text in texts} | {
        "οδος": "ΟΔΟΣ",
        "οδοσ": "ΟΔΟΣ",
        "STRAẞE": "straße",
        "[É]*": "[é]*",
        "A_B": "a_b",
    }
    assert {text: ids(term("exact", text)) for text in typed} == {text: [posts[typed[text]]] for text in typed}
    assert ids(term("exact", "é" * 500)) == []
    assert "up to 500 characters" in run(term("exact", "a" * 501)).errors[0].message
