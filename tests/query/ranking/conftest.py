import pytest

from postsfilter.query.ranking import limits


@pytest.fixture
def small_limits(monkeypatch):
    """Make a forum of a hundred posts take the routes of a large one."""
    sizes = {"SMALL_FORUM": 10, "NEWEST": 5, "WITH_RARE_KEYWORDS": 8, "WITH_COMMON_KEYWORDS": 3, "SAMPLE": 12}
    for name, size in {**sizes, "CLOSEST": 3}.items():
        monkeypatch.setattr(limits, name, size)
