"""A form acts once, and an ended session leads back to it."""

from urllib.parse import parse_qs, urlsplit

import pytest
from bs4 import BeautifulSoup
from django.test import Client

from postsfilter.models import ApiToken
from postsfilter.testing.factories import MemberFactory
from tests.helpers import browser_client

pytestmark = pytest.mark.django_db


@pytest.fixture
def sam():
    MemberFactory(username="sam")
    return browser_client("sam", enforce_csrf_checks=True)


def form_token(client):
    page = BeautifulSoup(client.get("/settings/").content, "html.parser")
    return {"csrfmiddlewaretoken": page.select_one("[name=csrfmiddlewaretoken]")["value"]}


def test_one_copy_of_a_form_acts_once_and_a_new_copy_acts_again(sam):
    form = form_token(sam) | {"label": "script"}
    assert [sam.post("/settings/", form).url for _ in range(2)] == ["/settings/"] * 2
    assert ApiToken.objects.count() == 1
    assert [b"new-key" in sam.get("/settings/").content for _ in range(2)] == [True, False]
    sam.post("/settings/", form_token(sam) | {"label": "script"})
    assert ApiToken.objects.count() == 2


def test_a_repeated_deletion_is_no_error(sam):
    sam.post("/settings/", form_token(sam))
    route, form = f"/settings/tokens/{ApiToken.objects.get().pk}/revoke/", form_token(sam)
    assert [sam.post(route, form).status_code for _ in range(2)] == [302, 302]
    assert "revoked already" in sam.post(route, form_token(sam)).text


@pytest.mark.parametrize("checks_csrf", [False, True])
def test_the_login_leads_back_to_the_page_that_held_the_form(checks_csrf):
    client = Client(enforce_csrf_checks=checks_csrf, headers={"Referer": "http://testserver/?q=tag%3Abug"})
    target = urlsplit(client.post("/saved/5/").url)
    assert (target.path, parse_qs(target.query)) == ("/login/", {"next": ["/?q=tag%3Abug#unsent"]})


def test_logging_in_or_out_after_another_tab_has_done_so(sam):
    assert sam.post("/login/", {"next": "/saved/#unsent"}).url == "/saved/#unsent"
    assert sam.post("/login/", {"next": "https://example.invalid/"}).url == "/"
    assert sam.post("/logout/").status_code == 403
    sam.logout()
    assert sam.post("/logout/").url == "/"
    assert sam.post("/login/").status_code == 403


@pytest.mark.parametrize("referrer", ["https://example.invalid/", "http://testserver//example.invalid/"])
def test_a_referrer_cannot_lead_elsewhere(referrer):
    assert "example.invalid" not in Client(headers={"Referer": referrer}).post("/saved/5/").url


@pytest.mark.parametrize(("route", "parent"), [("/saved/5/", "/saved/"), ("/settings/tokens/5/revoke/", "/settings/")])
def test_a_visit_to_a_forms_own_address_leads_to_its_page(sam, route, parent):
    assert sam.get(route).url == parent
