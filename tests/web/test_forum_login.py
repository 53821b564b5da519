"""Logging in with a forum account."""

import base64
import hmac
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from django.apps import apps
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from postsfilter import Guardian
from postsfilter.auth.tokens import create_token
from postsfilter.discourse import Connection, connecting, get_connection, sync_discourse
from postsfilter.models import LoginNonce, Member, SyncState
from postsfilter.people import forum_logins, logins
from tests.discourse.server import Server, small_forum
from tests.web.forms import soup, texts

PUBLIC, EVERYTHING = [1, 2], [1, 2, 3]


def turn_on(server):
    connecting.set_secret("login_secret", is_on=True)
    server.forum.enable_login_provider(get_connection().login_secret, "testserver")
    return server


@pytest.fixture
def provider(connected):
    return turn_on(connected)


def ask_forum(server, client, user, **query):
    """Returns the URL that the forum sends the browser back to."""
    server.forum.log_in(user)
    address = client.get("/login/forum/", query)["Location"]
    return server.call("GET", address.removeprefix(server.url), user=None).headers["Location"]


def log_in(server, user, status=302):
    client = Client()
    client.response = client.get(ask_forum(server, client, user))
    assert client.response.status_code == status
    assert get_user(client).is_authenticated == (status == 302)
    return client


def found(client, **headers):
    return sorted(post["id"] for post in client.get("/api/posts/", headers=headers).json()["results"])


def reason(response):
    return texts(soup(response, 403), "[data-reason]")[0]


def link(member, **fields):
    login = User.objects.create(username="linked", **fields)
    Member.objects.filter(username=member).update(user=login)
    return login


def test_it_is_off_until_an_admin_turns_it_on(connected):
    assert Client().get("/login/forum/").status_code == 404
    assert b"forum account" not in Client().get("/login/").content
    turn_on(connected)
    assert (
        soup(Client().get("/login/?next=/saved/")).select_one("a.primary")["href"] == "/login/forum/?next=%2Fsaved%2F"
    )


def test_members_search_with_their_own_rights_and_no_address_is_stored(provider):
    sam, kim, ada = (log_in(provider, name) for name in ("sam", "kim", "ada"))
    assert [found(client) for client in (sam, kim, ada)] == [EVERYTHING, PUBLIC, EVERYTHING]
    assert [ada.get(path).status_code for path in ("/people/", "/connect/", "/admin/")] == [200, 403, 302]
    assert not any(login.is_superuser or login.is_staff or login.has_usable_password() for login in User.objects.all())
    stored = str([list(model._base_manager.values()) for model in apps.get_models()])
    assert provider.get("/admin/users/list/new.json?show_emails=true")[0]["email"].partition("@")[2] not in stored


def test_the_link_follows_the_id_and_never_the_name(provider):
    namesakes = [User.objects.create(username=name, is_superuser=True) for name in ("sam", "sam@forum")]
    sams = get_user(log_in(provider, "sam"))
    assert sams not in namesakes
    provider.forum.rename_user("sam", "samuel")
    provider.forum.rename_user("kim", "sam")
    assert get_user(log_in(provider, "samuel")) == sams
    assert found(log_in(provider, "sam")) == PUBLIC


def test_a_new_member_is_fetched_with_their_groups_but_not_at_every_login(provider):
    provider.forum.create_user("newcomer")
    provider.forum.add_member("team", "newcomer")
    assert [found(log_in(provider, "newcomer")) for _ in "12"] == [EVERYTHING, EVERYTHING]
    assert sum(request.path.startswith("/admin/users/") for request in provider.requests) == 1


def test_while_the_api_fails_only_a_member_whose_rights_are_not_in_doubt_gets_in(provider):
    provider.forum.create_user("newcomer")
    provider.forum.set_admin("ada", False)
    provider.fail("/admin/users", 502, times=None)
    log_in(provider, "sam")
    for name in ("newcomer", "ada"):
        assert "cannot be read" in reason(log_in(provider, name, 403).response)
    SyncState.objects.update(permissions_at=timezone.now() - timedelta(days=1))
    log_in(provider, "sam", 403)


def test_nobody_gets_in_before_the_permissions_are_read(db, discourse):
    connecting.connect(Connection(discourse.url, discourse.key))
    assert "not been read yet" in reason(log_in(turn_on(discourse), "sam", 403).response)


def test_an_answer_works_once_and_only_in_the_browser_that_began(provider):
    own, other = Client(), Client()
    ask_forum(provider, other, "kim")
    first_tab, second_tab = (ask_forum(provider, own, "sam") for _ in "12")
    for client in (other, Client()):
        assert "another browser" in reason(client.get(first_tab))
    thief = Client()
    thief.cookies.update(own.cookies)
    # The last is a reload.
    assert [own.get(url).status_code for url in (first_tab, second_tab, second_tab)] == [302] * 3
    assert "has been used" in reason(thief.get(first_tab))
    assert [get_user(client).is_authenticated for client in (own, other, thief)] == [True, False, False]


def test_a_nonce_expires_and_is_pruned(provider, settings):
    settings.POSTSFILTER_PUBLIC = True
    client = Client()
    answer = ask_forum(provider, client, "sam")
    LoginNonce.objects.update(created_at=timezone.now() - timedelta(minutes=10, seconds=1))
    response = client.get(answer)
    assert "expired" in reason(response)
    assert b"sso" not in response.content
    client.get("/login/forum/")
    assert LoginNonce.objects.count() == 1


def test_our_own_request_and_an_altered_answer_are_refused(provider):
    client = Client()
    request = urlsplit(client.get("/login/forum/")["Location"]).query
    assert "did not say who" in reason(client.get(f"/login/forum/done/?{request}"))
    query = dict(parse_qsl(urlsplit(ask_forum(provider, client, "kim")).query))
    altered = base64.b64encode(base64.b64decode(query["sso"]).replace(b"external_id=4", b"external_id=1")).decode()
    for each in ({}, query | {"sso": altered}, query | {"sig": "é"}):
        assert "not signed" in reason(client.get("/login/forum/done/", each))


def test_an_id_that_is_no_person_of_the_forum_is_refused(provider):
    client = Client()
    client.get("/login/forum/")
    nonce, secret = LoginNonce.objects.get().nonce, get_connection().login_secret
    for user_id in ("-1", "0", "", "3x", str(2**40), "9" * 5000):
        payload = base64.b64encode(urlencode({"nonce": nonce, "external_id": user_id}).encode())
        answer = {"sso": payload.decode(), "sig": hmac.digest(secret.encode(), payload, "sha256").hex()}
        assert "did not say who" in reason(client.get("/login/forum/done/", answer))


def test_only_a_path_on_this_site_is_followed(provider):
    unsafe = [
        "https://elsewhere.invalid/",
        "//elsewhere.invalid",
        "/\\elsewhere.invalid",
        "javascript:1",
        "/\0",
        "/a\nb",
    ]
    expected = dict.fromkeys([*unsafe, "/login/forum/", "/" + "a" * 20_000], "/") | {"/?q=tag%3Abug": "/?q=tag%3Abug"}
    client = Client()
    assert {
        path: client.get(ask_forum(provider, client, "sam", next=path))["Location"] for path in expected
    } == expected


def test_unfinished_logins_count_against_the_rate_limit(provider, settings):
    settings.POSTSFILTER_LOGINS_PER_MINUTE = 2
    for _ in range(3):
        log_in(provider, "sam")
    assert [Client().get("/login/forum/").status_code for _ in range(3)] == [302, 302, 429]


@pytest.mark.parametrize("change", ["suspend", "deactivate", "delete_user"])
def test_who_may_no_longer_use_the_forum_loses_session_and_token(provider, change):
    provider.forum.set_settings(login_required=True)
    provider.forum.create_user("leaver")
    client = log_in(provider, "leaver")
    token = {"Authorization": f"Token {create_token(Guardian(get_user(client)))}"}
    late = Client()
    answer = ask_forum(provider, late, "leaver")
    assert found(client) == found(Client(), **token) == PUBLIC
    getattr(provider.forum, change)("leaver")
    sync_discourse(full=True)
    assert found(client) == found(Client(), **token) == []
    assert "suspended, deactivated or gone" in reason(late.get(answer))


def test_a_demoted_admin_loses_the_rights(provider):
    client = log_in(provider, "ada")
    provider.forum.set_admin("ada", False)
    sync_discourse()
    assert (found(client), client.get("/people/").status_code) == (PUBLIC, 403)


def test_a_plain_login_that_an_admin_has_linked_is_entered(provider):
    login = link("sam")
    assert get_user(log_in(provider, "sam")) == login


@pytest.mark.parametrize("fields", [{"is_superuser": True}, {"is_staff": True}, {"is_active": False}], ids=str)
def test_a_more_powerful_or_disabled_login_is_not_entered(provider, fields):
    login = link("ada", **fields)
    log_in(provider, "ada", 403)
    assert (Member.objects.get(username="ada").user, User.objects.count()) == (login, 1)


def test_a_host_projects_own_user_is_not_entered(provider, monkeypatch, settings):
    monkeypatch.setattr(forum_logins, "are_managed_here", lambda: False)
    settings.AUTHENTICATION_BACKENDS = [f"django.contrib.auth.backends.{name}Backend" for name in ("Base", "Model")]
    link("sam")
    log_in(provider, "sam", 403)
    assert get_user(log_in(provider, "kim")) == get_user(log_in(provider, "kim"))


def test_a_user_model_that_is_named_by_address_gets_one_that_leads_nowhere(provider, monkeypatch):
    monkeypatch.setattr(User, "USERNAME_FIELD", "email")
    assert get_user(log_in(provider, "sam")).email == "member-3@forum.invalid"


def test_after_another_forum_has_replaced_this_one_its_ids_open_no_old_login(provider, boss):
    old, late = log_in(provider, "sam"), Client()
    answer = ask_forum(provider, late, "sam")
    with Server(small_forum()) as other:
        other.forum.set_settings(login_required=True)
        connecting.connect(Connection(other.url, other.key), replace_forum=True)
        sync_discourse()
        new = log_in(turn_on(other), "sam")
        assert get_user(new) != get_user(old)
        assert (found(new), found(old), late.get(answer).status_code) == (EVERYTHING, [], 403)
    # With a password from an admin, it is an ordinary login again.
    logins.change_login(Guardian(get_user(boss)), login := get_user(old), password="a long enough phrase")
    assert Guardian(login).posts().count() == len(PUBLIC)


def test_no_login_comes_from_an_address_that_is_not_the_mirrored_one(provider, settings):
    for name, value in {"URL": f"{provider.url}/other", "API_KEY": "key", "LOGIN_SECRET": "secret"}.items():
        setattr(settings, f"POSTSFILTER_DISCOURSE_{name}", value)
    assert Client().get("/login/forum/").status_code == 404
