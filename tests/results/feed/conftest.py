import pytest

from tests.results.feed.helpers import BUG, PRIVATE, Source


@pytest.fixture
def source(db, tmp_path):
    """An imported forum. Topic 1 is public, with the posts 11 to 13, and topic 2 is for staff, with 21 and 22."""
    source = Source(tmp_path).add_topic(1, [11, 12, 13], tags=[BUG]).add_topic(2, [21, 22], category=PRIVATE)
    source.import_all()
    return source
