import random

from postsfilter.content import markup
from tests.content.samples import PIECES


def test_the_short_cut_for_prose_gives_what_the_full_parser_gives(monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices(PIECES, k=rng.randint(0, 12))) for _ in range(10_000)]
    assert sum(bool(markup._PROSE.fullmatch(text)) for text in texts) > 2_000
    quick = {text: markup.cook(text) for text in texts}
    monkeypatch.setattr(markup, "_parse", markup._get_parser().parse)
    assert [text for text in texts if markup.cook(text) != quick[text]] == []
