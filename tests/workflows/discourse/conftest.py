import pytest

from postsfilter.discourse import client, sync_discourse
from tests.discourse.server import Server, small_forum


@pytest.fixture
def discourse(db, settings, monkeypatch):
    """A forum whose address and key are set, and which has not been synced. `small_forum` lists its ids."""
    monkeypatch.setattr(client, "RETRY_PAUSES", ())
    with Server(small_forum()) as server:
        settings.POSTSFILTER_DISCOURSE_URL, settings.POSTSFILTER_DISCOURSE_API_KEY = server.url, server.key
        settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE = 100_000
        yield server


@pytest.fixture
def connected(discourse):
    sync_discourse()
    discourse.clear_requests()
    return discourse
