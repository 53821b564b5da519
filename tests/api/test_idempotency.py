"""A write that is sent again with its Idempotency-Key happens once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.db.models import F

from postsfilter import posting
from postsfilter.api import idempotency
from postsfilter.models import Post, Submission
from postsfilter.testing.factories import MemberFactory, PostFactory
from tests.helpers import actor, api_client

pytestmark = pytest.mark.django_db


@pytest.fixture
def reply():
    MemberFactory(username="sam")
    route, own_client = f"/api/topics/{PostFactory().topic_id}/replies/", api_client("sam")

    def send(key, raw="Again", client=own_client):
        return client.post(route, {"raw": raw}, "application/json", headers={"Idempotency-Key": key})

    return send


def replies():
    return Post.objects.filter(number__gt=1).count()


def test_a_repeat_gets_the_first_answer(reply):
    first, second = reply("a"), reply("a")
    assert (second.status_code, second.json(), replies()) == (201, first.json(), 1)
    assert (reply("b").status_code, replies()) == (201, 2)


def test_a_key_belongs_to_one_client_and_one_request(reply):
    reply("a")
    assert reply("a", "Something else").status_code == 409
    assert reply("a", client=api_client("system")).json()["username"] == "system"
    assert reply("k" * 256).status_code == 400
    assert replies() == 2


def test_a_refused_request_does_not_use_up_its_key(reply):
    assert reply("a", " ").status_code == 400
    assert reply("a").status_code == 201


def test_a_repeat_does_not_show_a_post_that_has_been_deleted(reply):
    posting.delete_post(actor("system"), reply("a").json()["id"])
    assert (reply("a").status_code, replies()) == (404, 1)


def test_a_request_that_never_finished_is_not_done_again(reply):
    reply("a")
    Submission.objects.update(answer=None, created_at=F("created_at") - idempotency.WAIT)
    assert "Check whether it took effect" in reply("a").json()["errors"][0]["message"]
    assert replies() == 1


def test_keys_are_forgotten_after_a_day(reply):
    reply("a")
    Submission.objects.update(created_at=F("created_at") - timedelta(hours=25))
    reply("b")
    assert Submission.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_repeat_waits_for_the_request_that_is_being_served(monkeypatch):
    is_waiting, served = threading.Event(), []
    monkeypatch.setattr(idempotency, "time", type("Time", (), {"sleep": lambda _: is_waiting.set()}))

    def serve():
        served.append(is_waiting.wait(60))
        return "done"

    def send(_):
        try:
            return idempotency.serve_once("key", "request", serve, record=str, replay=str.upper)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(send, range(2))) == ["DONE", "done"]
    assert served == [True]
