"""Following a saved filter by feed and by e-mail."""

from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from postsfilter import posting
from postsfilter.follows import digests
from postsfilter.models import Follow, Membership, SavedFilter
from postsfilter.saved_filters import create_saved_filter
from tests.helpers import actor, browser_client
from tests.workflows.mail_server import mail_server

pytestmark = pytest.mark.usefixtures("forum")


@pytest.fixture
def choose():
    saved, client = create_saved_filter(actor("mod"), "Quokkas", "keywords:quokka", shared=True), browser_client("sam")
    User.objects.update(email="sam@example.org")

    def choose(**form):
        return client.post(f"/saved/{saved.pk}/follow/", form, follow=True)

    return choose


def write(title, category=None):
    return posting.create_topic(actor("ada"), title, "A quokka", category=category)


def read_feed(address):
    answer = Client().get(address)
    if answer.status_code != 200:
        return answer.status_code
    return [entry.findtext("{*}title") for entry in ElementTree.fromstring(answer.content).findall("{*}entry")]


def feed_address(page):
    return BeautifulSoup(page.text, "html.parser").select_one("[data-feed]").text


def send_now():
    Follow.objects.exclude(kind="feed").update(next_at=timezone.now())
    digests.send_due()


def test_a_feed_is_read_with_its_followers_present_rights(choose):
    address = feed_address(choose(feed="on"))
    assert read_feed(address) == []
    for title, category in (("Open <b>&", None), ("Care", "vip"), ("Staff", "staff")):
        write(title, category)
    assert read_feed(address) == ["Care", "Open <b>&"]
    Membership.objects.filter(member__username="sam").delete()
    assert read_feed(address) == ["Open <b>&"]


@pytest.mark.parametrize(
    "end",
    [
        lambda choose: choose(feed="off") and choose(feed="on"),
        lambda _: User.objects.update(is_active=False),
        lambda _: SavedFilter.objects.update(shared=False),
    ],
)
def test_a_feed_ends(choose, end):
    address = feed_address(choose(feed="on"))
    assert [read_feed(each) for each in (address[:-2] + "/", address.replace("feeds", "unsubscribe"))] == [404, 404]
    end(choose)
    assert read_feed(address) == 404


def test_an_email_has_each_new_match_once(choose, mailoutbox):
    write("Before")
    choose(email="weekly")
    assert (Follow.objects.get().next_at.strftime("%a %H"), send_now(), mailoutbox) == ("Mon 08", None, [])
    posting.edit_post(actor("ada"), actor("sam").posts().earliest("created_at"), "An old quokka")
    write("<b>New</b>")
    write("Staff", "staff")
    digests.send_due()
    assert mailoutbox == []
    for _ in range(2):
        send_now()
    (mail,) = mailoutbox
    assert (mail.subject, mail.to) == ("Quokkas: 2 new posts", ["sam@example.org"])
    assert ("<b>New" in mail.body, "<b>New" in mail.alternatives[0][0], "Before" in mail.body) == (True, False, False)


def test_one_click_unsubscribes(choose, settings):
    choose(email="daily")
    write("New")
    with mail_server(settings) as server:
        send_now()
    (message,) = server.messages
    raw = dict(message.raw_items())
    address, client = raw["List-Unsubscribe"].strip().strip("<>"), Client(enforce_csrf_checks=True)
    assert raw["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert ("Stop this daily" in client.get(address).text, Follow.objects.count()) == (True, 1)
    for _ in range(2):
        assert "You are unsubscribed" in client.post(address, {"List-Unsubscribe": "One-Click"}).text
    assert not Follow.objects.exists()


def test_a_refused_email_loses_nothing(choose, settings):
    choose(email="daily")
    write("New")
    with mail_server(settings, {"sam@example.org": "450 Greylisted"}) as server:
        send_now()
        server.replies.clear()
        send_now()
    assert [message["Subject"] for message in server.messages] == ["Quokkas: 1 new post"]


def test_a_broken_filter_says_so(choose, mailoutbox):
    choose(email="daily")
    address = feed_address(choose(feed="on"))
    SavedFilter.objects.update(query="gone:yes")
    send_now()
    assert (mailoutbox[0].subject, read_feed(address)) == ("Quokkas: the filter could not be run", 400)


def test_a_login_without_an_address_is_told(choose):
    User.objects.update(email="")
    assert "has no e-mail address" in choose(email="daily").text
