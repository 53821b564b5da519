"""Each control of the explorer shows every ANDed term of its key, and replaces them all."""

import pytest

from postsfilter import parse, term
from postsfilter.web.controls import apply_controls, build_controls
from tests.helpers import actor

pytestmark = [pytest.mark.usefixtures("forum"), pytest.mark.no_database]


def shown(query, key):
    (control,) = (each for each in build_controls(parse(query), actor("ada"), {}) if each.key == key)
    return control.choices[control.value] if control.choices else control.value


@pytest.mark.parametrize(
    ("query", "key", "text"),
    [
        ("username:inkwell,pebble", "username", "inkwell, pebble"),
        ("tag:bug tags:urgent -tag:x", "tag", "tag:bug tags:urgent"),
        ('keywords:"well, well"', "keywords", 'keywords:"well, well"'),
        ('keywords:"keywords:a"', "keywords", "keywords:keywords:a"),
        ('keywords:"dark mode"', "keywords", "dark mode"),
        ("after:7 days ago", "after", "7 days ago"),
        ("category:SUPPORT", "category", "Support"),
        ("category:=support", "category", "Support itself"),
        ("category:support category:support/bugs", "category", "Support and Support › Bugs"),
        ("status:Closed,archived", "status", "Closed or Archived"),
        ("order:oldest order:latest", "order", "Newest first"),
        ("tag:bug OR likes:1", "tag", ""),
        ("-topic_has:(group:staff post_type:reply)", "no_reply_from", "staff"),
        ("-topic_has:((group:staff OR username:sam,ada) post_type:reply)", "no_reply_from", "staff, sam, ada"),
        ("-topic_has:(username:sam) topic_has:(username:ada post_type:reply)", "no_reply_from", ""),
        ("-topic_has:(username:staff post_type:reply)", "no_reply_from", ""),
    ],
)
def test_a_control_shows_all_its_terms(query, key, text):
    assert shown(query, key) == text


@pytest.mark.parametrize(
    ("query", "changes", "result"),
    [
        ("category:support category:support/bugs likes:1", {"category": "ideas"}, "likes:1 category:ideas"),
        ("category:=support,dev -category:x", {"category": ""}, "-category:x"),
        ("", {"no_reply_from": "@sam, Staff"}, "-topic_has:((group:Staff OR username:sam) post_type:reply)"),
        (
            "-topic_has:(group:staff post_type:reply) -topic_has:(likes:1)",
            {"no_reply_from": ""},
            "-topic_has:(likes:1)",
        ),
        ("username:a,b", {"username": "a, b, c"}, "username:a,b,c"),
        ("tag:bug tag:urgent", {"tag": "tag:bug tag:docs"}, "tag:bug tag:docs"),
        ("likes:1", {"tag": "tag:a OR tag:b"}, 'likes:1 tag:"tag:a OR tag:b"'),
        ("", {"keywords": "https://x.example/a,b"}, str(term("keywords", "https://x.example/a,b"))),
        ("likes:1", {"keywords": "status:open"}, "likes:1 keywords:status:open"),
    ],
)
def test_a_control_replaces_all_its_terms(query, changes, result):
    assert str(apply_controls(parse(query), changes, actor("ada"))) == result
