import random
import re

from postsfilter.content import markup
from tests.content.samples import PIECES


def test_the_short_cut_for_prose_gives_what_the_full_parser_gives(monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices(PIECES, k=rng.randint(0, 12))) for _ in range(10_000)]
    assert sum(bool(markup._PROSE.fullmatch(text)) for text in texts) > 2_000
    quick = {text: markup.cook(text) for text in texts}
    monkeypatch.setattr(markup, "_parse", markup._get_parser().parse)
    assert [text for text in texts if markup.cook(text) != quick[text]] == []


def test_the_short_cut_for_simple_html_gives_the_text_that_the_parser_gives(monkeypatch):
    tags = ["p", "br", "a", "b", "em", "code", "ul", "li", "blockquote", "h2", "div", "img", "hr", "table", "style"]
    pieces = [*(f"<{slash}{tag}>" for tag in tags for slash in ("", "/")), '<a href="/t?a&amp;b" rel="x y">']
    pieces += ["word", "é", " ", "\n", "\r", "\xa0", ">", '"', "&amp;", "&lt;", "&nbsp;", "amp;", "lt;", "#39;"] * 3
    pieces += ["<", "&", "\0", "\ufeff", "<!--", '<img alt="a>b">']
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 12))) for _ in range(10_000)]
    assert sum(bool(markup._SIMPLE_HTML.fullmatch(text)) for text in texts) > 3_000
    quick = {text: markup.plain_text(text) for text in texts}
    monkeypatch.setattr(markup, "_SIMPLE_HTML", re.compile("(?!)"))
    assert [text for text in texts if markup.plain_text(text) != quick[text]] == []
