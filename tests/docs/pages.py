"""The manual's pages, and the code in them."""

import re

from tests.helpers import ROOT

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def spans(text):
    return set(re.findall(r"(?<!`)`([^`\n]+)`", text))
