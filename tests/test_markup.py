import random

from postsfilter import markup

PIECES = [
    *["word", "Two words", "é", "猫", "²", "x"] * 12,
    *[" ", "\n", "\n\n", "\nLine", "\n\nNext", ". "] * 3,
    *"\\`*_~[]()<>&\"'!#|-=+:1\t\r\0\x0b\x0c\x1f\x85\xa0\u2028\ufeff",
    *[
        "  \n",
        "\n\n\n",
        "**",
        "~~",
        "```",
        "1. ",
        "---",
        "|-|",
        "&amp;",
        "<b>",
        "</b>",
        "</p>",
        "<script>",
        "<!--",
        "-->",
    ],
    *["<a href='", "<https://example.org>", "[a](https://example.org)", "![a](b)", "[a]", "[a]: /b"],
]


def test_the_short_cut_for_prose_gives_what_the_full_parser_gives(monkeypatch):
    dice = random.Random(0)
    texts = ["".join(dice.choices(PIECES, k=dice.randint(0, 12))) for _ in range(10_000)]
    assert sum(bool(markup._PROSE.fullmatch(text)) for text in texts) > 2_000
    quick = {text: markup.cook(text) for text in texts}
    monkeypatch.setattr(markup, "_parse", markup._markdown().parse)
    assert [text for text in texts if markup.cook(text) != quick[text]] == []
