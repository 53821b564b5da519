import pytest

from tests.discourse.server import Server, conformance_forum, small_forum


@pytest.fixture
def discourse():
    """A running Discourse with a few users, categories and topics: see `small_forum`."""
    with Server(small_forum()) as server:
        yield server


@pytest.fixture
def conformance_discourse():
    with Server(conformance_forum()) as server:
        yield server
