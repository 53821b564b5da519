from datetime import timedelta

import pytest
from django.utils import timezone

from postsfilter.sources.importing import import_forum
from tests.helpers import write_jsonl
from tests.sources.samples import small_forum


@pytest.fixture
def small(db, tmp_path):
    """The forum of `small_forum`. Call this to import it again, with more records."""

    def load(*more, **options):
        return import_forum(write_jsonl(tmp_path / "forum.jsonl", [*small_forum().values(), *more]), **options)

    load()
    return load


@pytest.fixture
def pass_time(monkeypatch):
    real_now, shift = timezone.now, [timedelta()]

    def advance(**duration):
        shift[0] += timedelta(**duration)

    for name in ("django.utils.timezone.now", "postsfilter.query.posts_filter.current_time"):
        monkeypatch.setattr(name, lambda: real_now() + shift[0])
    return advance
