import pytest

from postsfilter.discourse import client
from tests.discourse.server import NEW, OLD, WEBHOOK_SECRET


@pytest.fixture
def connect(db, settings, monkeypatch):
    """Gives a function that points the settings at a server."""
    monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0))
    settings.POSTSFILTER_DISCOURSE_REQUESTS_PER_MINUTE = 1_000_000
    settings.POSTSFILTER_DISCOURSE_WEBHOOK_SECRET = WEBHOOK_SECRET

    def connect(server, key=None, explorer=False):
        settings.POSTSFILTER_DISCOURSE_URL = server.url
        settings.POSTSFILTER_DISCOURSE_API_KEY = server.key if key is None else key
        settings.POSTSFILTER_DISCOURSE_DATA_EXPLORER = explorer
        return server.forum

    return connect


@pytest.fixture
def live(connect, discourse):
    """The small forum, with the settings pointing at it."""
    return connect(discourse)


@pytest.fixture(params=[NEW, OLD], ids=["new", "old"])
def dialect(request):
    return request.param
