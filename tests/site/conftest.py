import http.client
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.helpers import ROOT


class Site:
    def __init__(self, cli, process, cleanup):
        self.process, self._cli, self._cleanup = process, cli, cleanup

    def start(self, path, token=None, method="GET", body=None, **headers):
        """Send a request on a connection of its own, and read nothing."""
        connection = http.client.HTTPConnection(urlsplit(self.process.url).netloc, timeout=60)
        self._cleanup.enter_context(closing(connection))
        connection.request(method, path, body, ({"Authorization": f"Token {token}"} if token else {}) | headers)
        return connection

    def get(self, path, token=None, **headers):
        with closing(self.start(path, token, **headers)) as connection:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def count_running(self):
        return len(list((self._cli.folder / "home").glob("running-*")))


@pytest.fixture
def serve(cli):
    """Runs `serve` with the views of `endless_urls`."""

    @contextmanager
    def serve(*flags, **env):
        env |= {"DJANGO_SETTINGS_MODULE": "tests.site.endless_site", "PYTHONPATH": str(ROOT)}
        with cli.serving(*flags, **env) as process, ExitStack() as cleanup:
            yield Site(cli, process, cleanup)

    return serve
