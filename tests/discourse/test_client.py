from datetime import timedelta

import pytest
from django.db.models import F

from postsfilter.discourse import Client, Connection, DiscourseError, Priority, Refused, Unavailable, budget, client
from postsfilter.discourse.connection import get_connection, store_connection
from postsfilter.errors import InvalidInput
from postsfilter.models import DiscourseRequest, DiscourseSettings

pytestmark = pytest.mark.django_db


class Hurried(Client):
    """Moves the budget's clock instead of sleeping."""

    def __init__(self, server):
        super().__init__(Connection(server.url, server.key))
        self.waits = []

    def wait(self, seconds):
        self.waits.append(round(seconds))
        DiscourseRequest.objects.update(at=F("at") - timedelta(seconds=seconds))


def test_the_budget_is_thirty_a_minute_and_keeps_the_last_for_writes():
    taken = [sum(not budget.take(priority) for _ in range(40)) for priority in reversed(Priority)]
    assert taken == [21, 6, 3]
    assert 55 < budget.take(Priority.WRITE) <= 60
    DiscourseRequest.objects.update(at=F("at") - timedelta(seconds=60))
    assert budget.take(Priority.BACKGROUND) == 0


@pytest.mark.parametrize("kind", ["rate_limit", "ip_rate_limit"])
def test_both_kinds_of_429_pause_every_client(discourse, kind):
    discourse.fail("about", kind, seconds=20)
    first = Hurried(discourse)
    assert "about" in first.get("/about.json")
    assert first.waits == [20]

    discourse.fail("about", kind, seconds=600)
    with pytest.raises(Unavailable, match="wait of 600 seconds"):
        first.get("/about.json")
    with pytest.raises(Unavailable, match="rate limit"):
        Hurried(discourse).get("/site.json")
    assert len(discourse.requests) == 3


def test_a_read_is_tried_three_times_and_a_write_once(discourse):
    discourse.fail("about", 503, times=2)
    assert "about" in Hurried(discourse).get("/about.json")
    discourse.fail("POST", "drop")
    with pytest.raises(Unavailable):
        Hurried(discourse).request("POST", "/posts.json", body={"topic_id": 1, "raw": "Written once, and only once."})
    assert len(discourse.requests) == 4


def test_a_forum_that_hangs_is_given_up_within_two_minutes(discourse, monkeypatch):
    assert (len(client.RETRY_PAUSES) + 1) * client.REQUEST_SECONDS + sum(client.RETRY_PAUSES) < 100
    monkeypatch.setattr(client, "REQUEST_SECONDS", 0.05)
    discourse.fail("", "hang", times=None, seconds=1)
    with pytest.raises(Unavailable, match=r"cannot be reached.*timed out"):
        Hurried(discourse).get("/about.json")


def test_only_discourse_itself_can_say_that_something_is_gone(discourse):
    assert Hurried(discourse).find("/t/999.json") is None
    discourse.fail("", 404)
    with pytest.raises(Refused, match="404"):
        Hurried(discourse).find("/t/1.json")


def test_a_key_that_is_no_header_is_not_quoted(discourse):
    with pytest.raises(DiscourseError) as error:
        Client(Connection(discourse.url, "secret\nvalue")).get("/about.json")
    assert "secret" not in str(error.value)


def test_the_environment_wins_and_no_key_goes_to_another_address(settings):
    assert get_connection() is None
    store_connection(stored := Connection("https://a.example", "page-key", webhook_secret="hook"))
    assert "page-key" not in repr([stored, *DiscourseSettings.objects.values()])
    settings.POSTSFILTER_DISCOURSE_API_KEY = "environment-key"
    assert get_connection() == stored
    settings.POSTSFILTER_DISCOURSE_URL = " https://a.example/ "
    assert get_connection() == Connection("https://a.example", "environment-key", webhook_secret="hook")
    settings.POSTSFILTER_DISCOURSE_URL, settings.POSTSFILTER_DISCOURSE_API_KEY = "https://b.example", ""
    assert get_connection() == Connection("https://b.example")
    for url in (
        "forum.example",
        "https://",
        "https://me:secret@b.example",
        "https://b.example:port",
        "ftp://b.example",
    ):
        settings.POSTSFILTER_DISCOURSE_URL = url
        with pytest.raises(InvalidInput, match="must have the form"):
            get_connection()
