import pytest

from postsfilter.sources.importing import import_forum
from tests.helpers import write_jsonl
from tests.sources.samples import small_forum


@pytest.fixture
def archive():
    return small_forum()


@pytest.fixture
def load(db, tmp_path, archive):
    """Import `archive` as it stands, or the given records."""
    return lambda records=None, **flags: import_forum(
        write_jsonl(tmp_path / "forum.jsonl", records or archive.values()), **flags
    )
