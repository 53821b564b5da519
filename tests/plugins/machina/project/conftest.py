import logging

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command


@pytest.fixture(autouse=True)
def _mirror(transactional_db, caplog):
    """Start from an empty, synced forum with real commits. The mirror only logs its failures, so look for them."""
    call_command("sync", verbosity=0)
    yield
    records = caplog.get_records("call")
    assert [r.getMessage() for r in records if r.name.startswith("postsfilter") and r.levelno >= logging.WARNING] == []


@pytest.fixture
def ann():
    return User.objects.create(username="ann")


@pytest.fixture
def bob():
    return User.objects.create(username="bob")


@pytest.fixture
def root():
    return User.objects.create(username="root", is_superuser=True, is_staff=True)
