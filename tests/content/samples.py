"""Fragments from which the property tests build Markdown."""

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
