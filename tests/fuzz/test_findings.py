"""Inputs with which the fuzzer once made an import crash."""

from pathlib import Path

import pytest

from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import import_forum

pytestmark = pytest.mark.no_database

CAUSES = {
    "packed-7z-date-out-of-range": "7z file is cut off or damaged",
}


@pytest.mark.parametrize("name", CAUSES)
def test_it_is_refused_with_a_cause(name):
    with pytest.raises(SourceError, match=CAUSES[name]):
        import_forum(Path(__file__).parent / "findings" / name)
