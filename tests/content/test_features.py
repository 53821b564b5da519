"""The HTML here has the shapes that Discourse and Stack Exchange write."""

import pytest

from postsfilter.content.features import find_features
from postsfilter.content.markup import cook, sanitize_html

pytestmark = pytest.mark.no_database

AVATAR = '<img alt="" width="24" height="24" src="https://cdn.example/user_avatar/f/kim/48/1.png" class="avatar">'
THEIRS = '<p><a class="mention" href="/u/lee">@lee</a> <a href="https://b.example">b</a> <code>x</code></p>'
THEIRS += '<img src="/a.png">'
TOPIC = "https://forum.example/t/a-title/45"
OF_A_TOPIC = (
    f'<aside class="quote" data-post="1" data-topic="45"><div class="title">{AVATAR} <a href="{TOPIC}">A title</a>'
    f' <a class="badge-category__wrapper" href="/c/dev/5">Dev</a></div><blockquote>{THEIRS}</blockquote></aside>'
)
OF_A_SITE = (
    '<aside class="onebox"><header class="source"><img src="https://a.example/i.png" class="site-icon">'
    f'<a href="https://a.example/x">a.example</a></header><article><blockquote>{THEIRS}</blockquote></article></aside>'
)
QUOTE = '[quote="kim, post:1, topic:45"]\nText\n[/quote]'


def found(raw, cooked):
    features = find_features(raw, cooked)
    links = {"/".join([".".join(host), *path]) for host, path in features.addresses}
    return features.kinds | links | {f"@{name}" for name in features.mentions}


@pytest.mark.parametrize(
    ("raw", "html", "expected"),
    [
        (QUOTE, OF_A_TOPIC + '<p>Yes, <a class="mention" href="/u/sam">@Sam</a></p>', "quote @sam"),
        (TOPIC, OF_A_TOPIC, "link forum.example/t/a-title/45"),
        (f"{QUOTE}\n{TOPIC}", OF_A_TOPIC * 2, "quote link forum.example/t/a-title/45"),
        ("https://a.example/x", OF_A_SITE, "link a.example/x"),
        (QUOTE, f'<aside class="quote"><blockquote>{OF_A_SITE}</blockquote></aside>', "quote"),
        ("", '<img src="https://emoji.example/twitter/smile.png?v=12" class="emoji" alt=":smile:">', ""),
        ("", '<img src="/images/emoji/apple/wave/3.png" class="emoji">', ""),
        (
            "",
            '<div class="lightbox-wrapper"><a href="//cdn.example/1.jpeg"><img src="//cdn.example/2.jpeg"></a></div>',
            "image",
        ),
        ("", '<a href="https://i.sstatic.net/a.png"><img src="https://i.sstatic.net/a.png" alt="a > b"></a>', "image"),
        ("", '<a href="https://ci.example/"><img src="https://ci.example/badge.svg"></a>', "image link ci.example"),
        (
            "",
            '<h2><a href="#p-1-a"></a>A</h2><a href="/forum/c/dev/5">#dev</a><a href="/uploads/short-url/a.pdf">a</a>',
            "",
        ),
        (
            "",
            '<a class="mention-group" href="/groups/staff">@staff</a> <span class="mention">@gone</span>',
            "@staff @gone",
        ),
        ("", '<a href="https://social.example/sam">@sam</a>', "link social.example/sam"),
        ("", '<a href="/questions/12/a">a</a> <a href="mailto:a@b.example">a@b.example</a>', "link"),
        ("", '<blockquote>\n<p>Error</p>\n</blockquote><pre class="lang-py"><code>@cache</code></pre>', "quote code"),
    ],
)
def test_a_sources_html(raw, html, expected):
    assert found(raw, sanitize_html(html)) == set(expected.split())


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("Plain words", ""),
        (f"{QUOTE.replace('Text', '@lee https://b.example')}\n\nNo, @sam.", "quote @sam"),
        ("[quote] is never closed, @sam", "@sam"),
        ("`[quote]` and `[/quote]`, @sam", "code @sam"),
        ("`@sam https://a.example`\n\n    @kim", "code"),
        ("(See HTTP://A.example:8000/B%20c/?q=1&r=@sam.)", "link a.example/b·c"),
        ("https://user@bücher.example/@sam", "link xn--bcher-kva.example/@sam"),
        ("请看https://a.example。谢谢@小明", "link a.example @小明"),
        ("@jo.doe-2, **@kim**: a@b.example @types/node @a@b.example", "@jo.doe-2 @kim"),
        ("![a](upload://aB3.png) :smile: 🙂", "image"),
        ("http://[ and http://", ""),
    ],
)
def test_markdown(raw, expected):
    assert found(raw, cook(raw)) == {each.replace("·", " ") for each in expected.split()}
