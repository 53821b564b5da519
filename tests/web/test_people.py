"""The People page, and the same rules in Django's admin and `create_admin`."""

from io import StringIO

import pytest
from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.test import Client

from postsfilter import Guardian, PostsFilter
from postsfilter.auth.tokens import create_token, find_token
from postsfilter.models import Group, Member
from postsfilter.people import logins
from postsfilter.saved_filters import create_saved_filter
from postsfilter.testing.factories import GroupFactory, MemberFactory, SavedFilterFactory
from tests.helpers import actor, browser_client
from tests.web.forms import press, soup, texts

pytestmark = pytest.mark.usefixtures("forum")

PASSWORD = "a long enough phrase"


def client_of(login):
    client = Client()
    client.force_login(login)
    return client


@pytest.fixture
def root():
    return client_of(User.objects.create(username="root", is_superuser=True, is_staff=True))


def login_of(name, member=None, **fields):
    login = User.objects.create(username=name, **fields)
    Member.objects.filter(username=member or "").update(user=login)
    return login


def member_of(login):
    return Member.objects.filter(user=login).values_list("username", flat=True).first()


def filters_of(login):
    return sorted(Guardian(login).saved_filters().values_list("name", flat=True))


def open_login(client, name):
    return soup(client.get("/people/", {"login": name}))


def submit(client, page, label, **changes):
    button = next(each for each in page("button") if each.text == label)
    form = page.find(id=button["form"]) if button.get("form") else button.find_parent("form")
    form.append(button)
    return press(client, form, label, **changes)


def open_admin(client, row):
    return admin_form(
        client.get(route := f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/"), route
    )


def admin_form(response, route):
    form = soup(response).select_one("#content-main form")
    form["action"] = route
    return form


def link_on_page(client, login, member):
    """Each of the three ways to link gives its warnings, and goes ahead."""
    page = open_login(client, login.username)
    response = submit(client, page, "Save member", member=member) if member else submit(client, page, "Remove member")
    if response.status_code == 302:
        return ""
    asked, before = soup(response, 409), member_of(login)
    assert before != member
    assert submit(client, asked, "Link anyway" if member else "Remove anyway").status_code == 302
    return asked.select_one(".warning").text


def link_in_admin(client, login, member):
    form = open_admin(client, Member.objects.get(username=member or member_of(login)))
    response = press(client, form, "Save", user=login.pk if member else "")
    if response.status_code == 302:
        return ""
    asked = admin_form(response, form["action"])
    assert member_of(login) != member
    assert press(client, asked, "Save", confirmation=asked.find(id="id_confirmation")["value"]).status_code == 302
    return asked.select_one(".errorlist").text


def link_by_command(client, login, member):
    warnings = StringIO()
    call_command("create_admin", login.username, member=member, stdout=StringIO(), stderr=warnings)
    return warnings.getvalue()


@pytest.mark.parametrize("link", [link_on_page, link_in_admin, link_by_command])
def test_taking_a_member_from_a_login_moves_nothing_of_theirs_and_can_be_undone(root, link):
    owner, newcomer = login_of("owner", "sam"), login_of("newcomer")
    # As 0.1.0 stored it, with no word of which login wrote it.
    SavedFilterFactory(owner=actor("sam").member, name="secret plan", query="keywords:merger")
    create_saved_filter(Guardian(newcomer), "own", "tag:bug")
    own_key, member_key = create_token(Guardian(owner)), create_token(actor("sam"))

    warned = link(root, newcomer, "sam")
    assert "already has the login “owner”" in warned
    assert "1 API token for @sam will be revoked" in warned
    assert "secret" not in warned
    assert (member_of(newcomer), filters_of(newcomer), filters_of(owner)) == ("sam", ["own"], ["secret plan"])
    assert find_token(member_key) is None
    assert PostsFilter("category:vip", find_token(own_key)[1]).count() == 0

    link(root, owner, "sam")
    assert (member_of(owner), filters_of(newcomer), filters_of(owner)) == ("sam", ["own"], ["secret plan"])


@pytest.mark.parametrize("link", [link_on_page, link_in_admin])
def test_what_a_member_had_before_its_login_stays_with_it(root, link):
    login = login_of("jo")
    create_saved_filter(actor("kim"), "by token", "")
    key = create_token(actor("kim"))
    warned = link(root, login, "kim")
    assert ("1 private filter of @kim" in warned, "@kim has 1 API token" in warned) == (True, True)
    create_saved_filter(Guardian(login), "by login", "")
    assert link(root, login, None) == ""
    assert filters_of(login) == ["by login"]
    assert [saved.name for saved in find_token(key)[1].saved_filters()] == ["by token"]


def test_linking_keeps_both_filters_of_one_name_and_announces_what_breaks(root):
    login = login_of("jo")
    create_saved_filter(actor("kim"), "triage", "tag:bug")
    create_saved_filter(Guardian(login), "Triage", "tag:urgent")
    create_saved_filter(Guardian(login), "built on it", "saved:triage")
    create_saved_filter(actor("kim"), "news", "tag:bug")
    create_saved_filter(Guardian(login), "News", "tag:urgent", shared=True)
    warned = link_on_page(root, login, "kim")
    assert ("a number after the name" in warned, "other people's private filters" in warned) == (True, True)
    assert filters_of(login) == ["News", "Triage (2)", "built on it", "news (2)", "triage"]


def test_a_login_is_added_with_its_member_and_managed(root):
    def add(**fields):
        return submit(root, soup(root.get("/people/")), "Add login", **{"name": "jo", "password": PASSWORD, **fields})

    for fields, message in [
        ({"password": "short"}, "too short"),
        ({"name": "ROOT"}, "already called"),
        ({"name": "a b"}, "valid username"),
        ({"email": "nobody"}, "valid email"),
        ({"member": "kimm"}, "Did you mean “kim”?"),
        ({"member": "KIM", "new_member": "on"}, "A member is already called “kim”"),
    ]:
        page = soup(add(**fields), 400)
        assert message in texts(page, ".error")[0]
        assert page.find(id="member")["value"] == fields.get("member", "")
        assert PASSWORD not in str(page)
    assert User.objects.count() == 1

    page = soup(root.get(add(member="@mod")["Location"]))
    assert texts(page, "#rights .meta") == ["Moderator @mod"]
    assert "moderators, staff" in page.find(id="rights").text
    assert page.select_one("#rights a")["href"] == "/?as=%40mod"
    jo, key = Client(), create_token(Guardian(User.objects.get(username="jo")))
    assert jo.login(username="jo", password=PASSWORD)

    submit(root, page, "Set password", password="another long phrase")
    assert jo.get("/saved/").status_code == 302
    assert jo.login(username="jo", password="another long phrase")
    submit(root, open_login(root, "jo"), "Disable login")
    assert (jo.get("/saved/").status_code, find_token(key)) == (302, None)
    submit(root, open_login(root, "jo"), "Enable login")
    submit(root, open_login(root, "jo"), "Save address", email="jo@example.org")
    submit(root, open_login(root, "jo"), "Make superuser")
    assert User.objects.filter(username="jo", email="jo@example.org", is_active=True, is_superuser=True).exists()


def test_the_list_is_searched_paged_and_shows_rights(root):
    login_of("<b>boss</b>", "ada"), login_of("gone", "kim", is_active=False), login_of("shut out", "lee")
    Member.objects.filter(username="lee").update(suspended_till="2999-01-02T00:00Z")
    assert texts(soup(root.get("/people/")), ".rows .grow") == [
        "<b>boss</b> Admin @ada",
        "gone Disabled @kim",
        "root Superuser no member",
        "shut out Suspended @lee, suspended until 2 Jan 2999, 00:00 UTC",
    ]
    assert texts(soup(root.get("/people/", {"search": "@KI"})), ".rows .grow a") == ["gone"]
    assert "No login matches" in soup(root.get("/people/", {"search": "nobody"})).text
    assert [root.get("/people/", {name: "\0"}).status_code for name in ("search", "login", "page")] == [400, 404, 200]
    User.objects.bulk_create(User(username=f"user{number:02}") for number in range(51))
    following = soup(root.get("/people/", {"search": "user"})).find(rel="next")["href"]
    assert texts(soup(root.get(f"/people/{following}")), ".rows .grow a") == ["user50"]


def forged(client, name, change, **fields):
    """A form that the page does not offer."""
    revision = logins.revision_of(User.objects.get(username=name))
    return client.post(f"/people/?login={name}", {"change": change, "revision": revision, **fields})


def test_an_admin_through_a_member_cannot_take_over_a_superuser():
    ada = browser_client("ada")
    login_of("root", "kim", is_superuser=True), login_of("clerk", is_staff=True), login_of("jo")
    before = list(User.objects.order_by("id").values()), list(Member.objects.order_by("id").values())
    attempts = [("root", change) for change in ("password", "email", "disable", "demote", "link", "unlink")]
    attempts += [("clerk", "password"), ("jo", "promote"), ("ada-login", "promote")]
    for name, change in attempts:
        assert forged(ada, name, change, password=PASSWORD, member="sam").status_code == 403, (name, change)
    assert forged(ada, "jo", "link", member="kim").status_code == 403
    assert before == (list(User.objects.order_by("id").values()), list(Member.objects.order_by("id").values()))
    assert not open_login(ada, "root").select("main form")
    assert forged(ada, "jo", "password", password=PASSWORD).status_code == 302

    moderator = browser_client("mod")
    assert moderator.get("/people/").status_code == forged(moderator, "jo", "link", member="ada").status_code == 403


def test_the_last_admin_is_not_locked_out():
    ada = browser_client("ada")
    login = User.objects.get()
    User.objects.update(is_staff=True)
    assert forged(ada, "ada-login", "disable").status_code == 403
    assert "No login would be an admin" in soup(submit(ada, open_login(ada, "ada-login"), "Remove member"), 400).text
    assert "No login would be an admin" in press(ada, open_admin(ada, actor("ada").member), "Save", user="").text
    assert member_of(login) == "ada"
    root = login_of("root", is_superuser=True, is_staff=True)
    assert "no longer be an admin" in link_on_page(ada, login, "sam")

    client = client_of(root)
    assert forged(client, "root", "demote").status_code == 403
    assert press(client, open_admin(client, root), "Save", is_superuser=None, is_active=None).status_code == 302
    assert client.post(f"/admin/auth/user/{root.pk}/delete/", {"post": "yes"}).status_code == 403
    assert User.objects.filter(pk=root.pk, is_superuser=True, is_active=True).exists()


def test_every_form_refuses_a_stale_save(root):
    login, local = login_of("jo", "sam"), MemberFactory(username="local", admin=True)
    group = GroupFactory(name="secret", members=[local])
    page, forms = open_login(root, "jo"), [open_admin(root, row) for row in (local, group, login)]
    assert link_on_page(root, login, "kim") == ""
    Member.objects.filter(pk=local.pk).update(admin=False)
    group.members.add(actor("lee").member)
    User.objects.filter(pk=login.pk).update(is_active=False)

    refused = soup(submit(root, page, "Save member", member="lee"), 409)
    assert (member_of(login), refused.find(id="member")["value"]) == ("kim", "lee")
    for form, field in zip(forms, ("name", "name", "first_name"), strict=True):
        again = admin_form(press(root, form, "Save", **{field: "Typed"}), form["action"])
        assert "has changed since you opened it" in again.select_one(".errorlist").text
        assert again.find("input", {"name": field})["value"] == "Typed"
        assert press(root, again, "Save").status_code == 200
    assert not actor("local").is_admin
    for row in (local, group, login):
        assert press(root, open_admin(root, row), "Save").status_code == 302


@pytest.mark.parametrize(("model", "field", "taken"), [(Member, "username", "éRIC"), (Group, "name", " STAFF ")])
def test_the_admin_refuses_a_name_that_is_taken(root, model, field, taken):
    route = f"/admin/postsfilter/{model._meta.model_name}/add/"
    assert "already called" in press(root, admin_form(root.get(route), route), "Save", **{field: taken}).text
    assert press(root, admin_form(root.get(route), route), "Save", **{field: "fresh"}).status_code == 302
    fresh = model.objects.get(key="fresh")
    assert "already called" in press(root, open_admin(root, fresh), "Save", **{field: taken}).text
    twin = model.objects.create(**{field: "Fresh"})
    assert press(root, open_admin(root, twin), "Save", deleted="on").status_code == 302
    assert "already called" in press(root, open_admin(root, twin), "Save", deleted=None).text


def test_a_host_project_keeps_its_logins_and_their_names(settings):
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if app != "postsfilter.site"]
    ada, customer = browser_client("ada"), login_of("customer")

    def listed(search=""):
        return texts(soup(ada.get("/people/", {"search": search})), ".rows .grow a")

    assert (listed(), listed("custom"), listed("Customer")) == (["ada-login"], [], ["customer"])
    assert ada.post("/people/", {"change": "add", "name": "jo", "password": PASSWORD}).status_code == 403
    assert forged(ada, "customer", "password", password=PASSWORD).status_code == 403
    User.objects.get(username="ada-login").user_permissions.add(Permission.objects.get(codename="view_user"))
    assert listed() == ["ada-login", "customer"]
    assert (link_on_page(ada, customer, "sam"), member_of(customer)) == ("", "sam")
