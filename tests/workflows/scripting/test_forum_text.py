"""Titles and names stay text in Markdown, and what a Template, a model or Code wrote stays Markdown."""

import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from postsfilter.content import markup
from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import MemberFactory, PostFactory, TopicFactory
from postsfilter_workflows.nodes import NodeType, Operation, parameter
from postsfilter_workflows.scripting.escaping import escape_markdown
from tests.workflows.helpers import START, execute, graph, listing, new_topic, node, succeeding

IMAGE = "![i](https://example.invalid/a.png)"
TITLE = "json.post.topic_title"


class Echo(Operation):
    body: str = parameter(..., "Markdown.", widget="markdown")

    def run(self, context):
        yield {"body": self.body}


@pytest.fixture
def echo(db):
    """A plugin's node with a Markdown parameter."""
    with temporary_registration() as registry:
        registry.add_node_type(NodeType("action:echo", "Echo", "Gives its parameter.", Echo))
        yield lambda body: node("Echo", "echo", body=body)


def posted(title=IMAGE, raw="Some **bold** words", **fields):
    return PostFactory(topic=TopicFactory(title=title), raw=raw, **fields)


def rendered(markdown):
    """The text, and the tags other than paragraphs."""
    page = BeautifulSoup(markup.cook(markdown), "html.parser")
    return " ".join(page.get_text().replace("\u200b", "").split()), [tag.name for tag in page() if tag.name != "p"]


def code(source):
    return node("Code", "code", code=f"post = items[0]['json']['post']\n{source}")


def test_a_title_is_text_in_an_e_mail_and_in_a_topic(db, mailoutbox, settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.example.org"
    posted()
    body = f"New topic: {{{{ {TITLE} }}}}"
    succeeding(listing(), node("Mail", "email", to="a@example.org", subject="News", body=body))
    page = BeautifulSoup(mailoutbox[0].alternatives[0][0], "html.parser")
    assert (page.find("img"), page.get_text().strip()) == (None, f"New topic: {IMAGE}")
    (made,) = succeeding(listing(), new_topic(raw=body, title=f"{{{{ {TITLE} }}}}!"))
    assert (rendered(made["post"]["raw"]), made["post"]["topic_title"]) == ((f"New topic: {IMAGE}", []), f"{IMAGE}!")


@pytest.mark.parametrize(
    ("expression", "text", "tags"),
    [
        (TITLE, IMAGE, []),
        (f"{TITLE}.upper()", IMAGE.upper(), []),
        (f"{TITLE}[1:]", IMAGE[1:], []),
        (f"'**Re:** ' + {TITLE}", f"Re: {IMAGE}", ["strong"]),
        ("'\\n'.join([f'- {each.json.post.topic_title}' for each in items])", IMAGE, ["ul", "li"]),
        ("nodes['Posts']['items'][0]['json']['post'].get('topic_title')", IMAGE, []),
        (f"[{TITLE}]", f'["{IMAGE}"]', []),
        # These depend on the title's punctuation.
        (f"{TITLE}.replace('.png', '.gif')", IMAGE.replace("png", "gif"), []),
        (f"{TITLE}.split('!')[1]", IMAGE[1:], []),
        ("json.post.username", "_sam_", []),
        ("json.post.excerpt", "Use <img src=a.png> here", []),
        ("json.post.raw", "Use <img src=a.png> here", ["code"]),
        (f"markdown({TITLE})", "", ["img"]),
    ],
)
def test_an_expression(echo, expression, text, tags):
    posted(raw="Use `<img src=a.png>` here", author=MemberFactory(username="_sam_"))
    (result,) = succeeding(listing(), echo(f"{{{{ {expression} }}}}"))
    assert rendered(result["body"]) == (text, tags)


@pytest.mark.parametrize("line", ["New: {{ json.post.topic_title }}", "<p>{{ json.post.topic_title }}</p>"])
def test_the_text_part_of_an_e_mail_shows_no_escapes(db, mailoutbox, line):
    title, raw = "(Solved) Q&A: C# [beta] `x` in C:\\*.txt!", "Try `a\\.b` or\n\n    c\\*\n\n```\n\\[d&#33;\n```"
    posted(title, raw)
    succeeding(
        listing(), node("Mail", "email", to="a@example.org", subject="News", body=line + "\n\n{{ json.post.raw }}")
    )
    assert mailoutbox[0].body == line.replace(f"{{{{ {TITLE} }}}}", title) + f"\n\n{raw}"


@pytest.mark.parametrize(
    "title", ["Node.js crashes!", "(Solved) Is it config.yml?", "Can't log in to example.com (v2.1)"]
)
def test_a_value_is_escaped_only_where_its_place_makes_it_markup(echo, title):
    posted(title, author=MemberFactory(username="john.doe"))
    name = "{{ json.post.username }}"
    written = f"- [{{{{ {TITLE} }}}}](/t/a/1) by `{name}`\n@{name}\nhttps://forum.example/u/{name}\n\n{name}"
    expected = f"- [{title}](/t/a/1) by `john.doe`\n@john.doe\nhttps://forum.example/u/john.doe\n\njohn\\.doe"
    for last in (echo(written), node("Text", "template", mode="each_item", template=written)):
        (result,) = succeeding(listing(), last)
        assert (result.get("body") or result["text"]) == expected


def test_a_post_that_repeats_its_title_does_not_make_the_title_markdown(echo):
    posted(raw=IMAGE)
    assert rendered(succeeding(listing(), echo(f"{{{{ {TITLE} }}}}"))[0]["body"]) == (IMAGE, [])


def test_a_link_to_a_post(echo):
    post = posted("a](https://example.invalid) [b")
    (result,) = succeeding(listing(), echo(f"[{{{{ {TITLE} }}}}]({{{{ json.post.post_url }}}})"))
    links = BeautifulSoup(markup.cook(result["body"]), "html.parser")("a")
    assert [(link.get_text(), link["href"]) for link in links] == [(post.topic.title, post.url)]


@pytest.mark.parametrize(
    ("source", "text", "tags"),
    [
        ("return {'text': post['topic_title']}", IMAGE, []),
        ("return {'text': '# On ' + post['topic_title'].upper()}", f"On {IMAGE.upper()}", ["h1"]),
        ("return {'text': '**Totals:** 3'}", "Totals: 3", ["strong"]),
        ("return {'text': '> ' + post['raw']}", "Some bold words", ["blockquote", "strong"]),
    ],
)
def test_what_code_gives(echo, source, text, tags):
    posted()
    for field in ("text", "report"):
        nodes = listing(), code(source.replace("'text'", repr(field))), echo(f"{{{{ json.{field} }}}}")
        assert rendered(succeeding(*nodes)[0]["body"]) == (text, tags)


def test_a_title_stays_text_through_if_and_merge(echo):
    posted()
    nodes = [START, listing(), node("If", "if", condition="{{ true }}"), code("return {'text': post['topic_title']}")]
    nodes += [node("Text", "template", template="# News"), node("Merge", "merge", mode="position")]
    links = [("Start", "Posts"), ("Posts", "If"), ("If", "Text", "true"), ("If", "Code", "true")]
    links += [("Text", "Merge"), ("Code", "Merge"), ("Merge", "Echo")]
    result = execute(graph([*nodes, echo("{{ json.text }}\n{{ json.text_2 }}")], links))
    assert rendered(result.last[0]["body"]) == (f"News {IMAGE}", ["h1"])


@pytest.mark.parametrize("title", ["## News", "#1 fan", "- x"])
@pytest.mark.parametrize(
    "expression", ["json.text", "json.text[:99]", f"json.text if '#' in {TITLE} or '-' in {TITLE} else '*no*'"]
)
def test_a_templates_text_stays_markdown_and_is_escaped_once(echo, title, expression):
    posted(title)
    template = node("Text", "template", mode="each_item", template=f"## News\n{{{{ {TITLE} }}}}")
    (result,) = succeeding(listing(), template, echo(f"{{{{ {expression} }}}}"))
    assert rendered(result["body"]) == (f"News {title}", ["h2"])


def test_a_title_in_a_block_of_html(echo):
    title = '" <img src="https://example.invalid/a.png"> *x*'
    posted(title)
    block = f"<details><summary>{{{{ {TITLE} }}}}</summary></details>"
    for last in (echo(block), node("Text", "template", mode="each_item", template=block)):
        (result,) = succeeding(listing(), last)
        assert rendered(result.get("body") or result["text"]) == (title, ["details", "summary"])


def test_a_template_links_an_address_unless_a_member_wrote_it(db):
    posted("https://example.invalid/a.png")
    template = f"{{{{ {TITLE} }}}} {{{{ 'https://example.org/a_b?c=1&d' }}}}"
    (result,) = succeeding(listing(), node("Text", "template", mode="each_item", template=template))
    assert result["text"] == r"https\://example\.invalid/a.png https://example.org/a_b?c=1&d"


# What Discourse finds in a post's text once the escapes are undone, and in its source.
LIVE_IN_TEXT = re.compile(r"(?<![^\W_])(?:@\w|#[\w:-]|:[\w+-]+:)")
LIVE_IN_SOURCE = re.compile(r"(?<!\\)\[|^(?:https://|example\.com)|(?:https://[\w.]+|example\.com)/\w")
PIECES = [
    *"\\`*_[]()<>#|~&!-+=:.@/\"' \n\t",
    *("a", "é", "1", "12", "12.", "3)", "**", "---", "```", "    ", "&amp;", "&#64;", "<b>", "<!--", "\n\n", IMAGE),
    *("@staff", "#support", ":smile:", ":+1:", "[quote]", "[img]", "https://", "example.com", "/page"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_an_escaped_text_reads_as_it_was_written(text):
    escaped, line = escape_markdown(text), " ".join(text.split())
    assert rendered(escaped) == (line, [])
    assert rendered(f"a|b\n{escaped}") == (f"a|b {line}".strip(), [])
    assert rendered(f"- x\n- {escaped}") == (f"x {line}".strip(), ["ul", "li", "li"])
    assert rendered(f"[x]{escaped}[y](/y)")[1] == ["a"] or not line
    assert rendered(f"[{escaped}](/y)") == (line, ["a"])
    assert (
        rendered(f"- [x]{escape_markdown(text, before='- [x]', after='[')}[y](/y)")[1] == ["ul", "li", "a"] or not line
    )
    assert rendered(f"- x {escape_markdown(text, before='- x ', after=' ')} y")[1] == ["ul", "li"]
    assert not LIVE_IN_SOURCE.search(escaped)
    assert not LIVE_IN_TEXT.search(BeautifulSoup(markup.cook(escaped), "html.parser").get_text())


@pytest.mark.parametrize(
    "text", ["12. x", "1) x", "@staff", "#support", ":smile:", "https://example.com", "See example.com/a"]
)
def test_a_template_leaves_nothing_live(db, text):
    posted(text)
    (result,) = succeeding(listing(), node("Text", "template", mode="each_item", template=f"{{{{ {TITLE} }}}}"))
    assert rendered(result["text"]) == (text, [])
    assert not LIVE_IN_SOURCE.search(result["text"])
    assert not LIVE_IN_TEXT.search(markup.plain_text(markup.cook(result["text"])))


@pytest.mark.parametrize("text", ["2026-06-15T12:00:00Z", "-1.5", "sam_b", "How do I (re)start? It's 3.11, a - b."])
def test_ordinary_text_is_left_alone(text):
    assert escape_markdown(text) == text
