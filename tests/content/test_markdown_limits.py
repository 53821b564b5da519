"""Markdown that is slow to render is refused, whatever makes it so."""

import random

import pytest

from postsfilter import posting
from postsfilter.content import markup, markup_limits
from postsfilter.content.markup_limits import TooComplex
from postsfilter.models import Post
from postsfilter.sources.importing import import_forum
from tests.content.samples import PIECES
from tests.helpers import CONFORMANCE, actor, read_jsonl, write_jsonl

BRACKETS = "![[" * 66_000
SLOW = {
    "brackets": BRACKETS,
    "brackets in prose": "a " + "[" * 100_000,
    "open links": ("[a](" + "b" * 1_000) * 199,
    "nested images": "![" * 18 + "b" * 199_000 + "](c)" * 18,
    "lines in nested quotes": ">" * 19 + "a\n" + "b\n" * 20_000,
    "a reference that never ends": "[" + "x\n" * 99_000,
    "emphasis": "a" + "*" * 199_000 + "a",
}


@pytest.mark.parametrize("name", SLOW)
def test_slow_markdown_is_refused(name):
    with pytest.raises(TooComplex, match="too much Markdown"):
        markup.cook(SLOW[name])


def test_long_ordinary_posts_are_not():
    assert markup.cook("- **A title**, by [sam](/t/a-title/1/1), with `code`\n" * 3_500).count("<li>") == 3_500
    assert markup.cook("|a" * 20 + "\n" + "|-" * 20 + "\n" + ("|b" * 20 + "\n") * 950).count("<td>") == 19_000
    assert markup.cook(f"```\n{BRACKETS}\n```").startswith("<pre>")


def test_counting_changes_no_result(monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices([*PIECES, "\n> ", "\n- ", "\n[a]: b '"], k=30)) for _ in range(500)]
    plain = list(map(markup.cook, texts))
    monkeypatch.setattr(markup_limits, "ALWAYS_FAST_CHARACTERS", 0)
    assert list(map(markup.cook, texts)) == plain


@pytest.mark.django_db
def test_an_import_keeps_it_as_plain_text_and_a_reply_is_refused(tmp_path):
    records = read_jsonl(CONFORMANCE / "forum.jsonl")
    record = next(each for each in records if each["type"] == "post")
    record.pop("cooked", None)
    record["raw"] = BRACKETS
    import_forum(write_jsonl(tmp_path / "forum.jsonl", records))
    post = Post.objects.get(pk=record["id"])
    assert post.cooked == f"<pre>{BRACKETS}</pre>"
    with pytest.raises(TooComplex):
        posting.reply(actor("ada"), post.topic, BRACKETS)
