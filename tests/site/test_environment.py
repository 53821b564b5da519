"""The e-mail URL, and how the site tells whether an extra is installed."""

from importlib import metadata

import pytest
from django.core.exceptions import ImproperlyConfigured

from postsfilter.extras import has_extra
from postsfilter.site.environment import email_settings

pytestmark = pytest.mark.no_database


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://Mail.Example/", ["mail.example", 25, "", "", False, False]),
        ("smtp+tls://sam@mail_1", ["mail_1", 587, "sam", "", True, False]),
        ("smtps://sam:a+b%2B100%@mail", ["mail", 465, "sam", "a+b+100%", False, True]),
        ("smtp://zoë%3A:#?/@:@mail:65535", ["mail", 65535, "zoë:", "#?/@:", False, False]),
    ],
)
def test_the_email_url_gives_djangos_settings(monkeypatch, url, expected):
    monkeypatch.setenv("POSTSFILTER_EMAIL_URL", url)
    names = ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL")
    assert [email_settings()[f"EMAIL_{name}"] for name in names] == expected


@pytest.mark.parametrize(
    "url",
    ["mail", "smtp://", "consolemail://mail", "smtp://mail:", "smtp://mail:65536", "smtp://mail?ssl=1", "smtp://a/b@c"],
)
def test_a_malformed_email_url_is_refused(monkeypatch, url):
    monkeypatch.setenv("POSTSFILTER_EMAIL_URL", url)
    with pytest.raises(ImproperlyConfigured, match="Write POSTSFILTER_EMAIL_URL as"):
        email_settings()


@pytest.mark.parametrize(("missing", "expected"), [("dbos", False), ("pydantic-ai-slim", False), ("psycopg", True)])
def test_an_extra_needs_all_of_its_libraries_and_no_others(monkeypatch, missing, expected):
    distributions = metadata.distributions
    monkeypatch.setattr(metadata, "distributions", lambda name: [] if name == missing else distributions(name=name))
    assert has_extra("automation") is expected
