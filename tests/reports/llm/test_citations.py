import pytest
from django.urls import include, path

from postsfilter_reports.llm import sanitizer

urlpatterns = [path("forum/", include("postsfilter.urls"))]

URL = "/t/real/4/2"


def checked(text, url=URL):
    removed = []
    return sanitizer.sanitize(text, [url], removed.append), removed


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("See /t/real/4/2.", f"See [post]({URL})."),
        ("Slow (post_url: /t/real/4/2)", f"Slow (post_url: [post]({URL}))"),
        ("[/t/real/4/2], `/t/real/4/2`, </t/real/4/2>, t/real/4/2", ", ".join([f"[post]({URL})"] * 4)),
        ("https://guessed.net/t/real/4/2", f"[post]({URL})"),
        *[
            (f"[a]({target})", f"[a]({URL})")
            for target in ("t/real/4/2", "./t/real/4/2", "../t/4/2#x", "real/4/2", "post_url: /t/real/4/2", f"<{URL}>")
        ],
        ("[[1]](t/real/4/2) [`b`](t/real/4/2)", f"[[1]]({URL}) [`b`]({URL})"),
        (f"[{URL}]({URL})", f"[{URL}]({URL})"),
        ("Sources [1]:\n[1]: t/real/4/2", f"Sources [1]:\n\n[1]: {URL}"),
    ],
)
def test_a_citation_becomes_a_working_link(written, mended):
    assert checked(written) == (mended, [])


@pytest.mark.parametrize("target", ["post_url", "#", "", "t/other/9/1", "4/2", "/posts/7", "www.example.org"])
def test_a_relative_link_that_leads_nowhere_keeps_only_its_label(target):
    assert checked(f"See [this]({target}).") == ("See this.", [target])


def test_what_only_looks_like_code_is_checked_too():
    assert checked(r"\`[a](/t/other/9/1)`") == (r"\`a`", ["/t/other/9/1"])


@pytest.mark.parametrize(
    "text",
    [
        "[photo](https://www.instagram.com/p/Cx1/) and https://shop.example/p/123 too",
        "[how](https://meta.discourse.org/t/how-to/4/2), https://meta.discourse.org/t/how-to/9 too",
        "[wiki](https://en.wikipedia.org/wiki/Tea_(meal)) https://example.org/a?next=/t/real/4/2",
        "[mail](mailto:a@example.org) and/t/or 1/p/2",
        "`calls[0](x)`\n\n```\nls /t/data\n```",
    ],
)
def test_other_links_and_code_stay(text):
    assert checked(text) == (text, [])


def test_a_link_to_our_own_host_is_a_citation(settings):
    settings.POSTSFILTER_BASE_URL = "https://posts.acme.io"
    text = "[a](https://posts.acme.io/t/x/9) [b](https://talk.acme.io/t/4/2) [c](https://talk.acme.io/faq)"
    assert (
        sanitizer.sanitize(text, [URL], print, "https://talk.acme.io") == f"a [b]({URL}) [c](https://talk.acme.io/faq)"
    )


@pytest.mark.urls(__name__)
def test_under_a_prefix():
    assert checked(f"/forum{URL} {URL}", f"/forum{URL}") == (f"[post](/forum{URL}) [post](/forum{URL})", [])


def test_a_field_of_structured_output_stays_an_address():
    output = sanitizer.sanitize_json({"link": URL, "why": f"See {URL}"}, lambda text: checked(text)[0])
    assert output == {"link": URL, "why": f"See [post]({URL})"}
