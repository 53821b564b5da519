"""Fixtures for the tests of reports."""

from contextlib import ExitStack

import pytest

from postsfilter.sources.importing import import_forum
from tests.helpers import CONFORMANCE
from tests.reports.mock_model import mock_model


@pytest.fixture
def model(transactional_db, monkeypatch):
    import_forum(CONFORMANCE / "forum.jsonl")
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = stack.enter_context(mock_model(*arguments, **options))
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            return server

        yield start
