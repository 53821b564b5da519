import pytest

from postsfilter.results.stats import compute_stats
from tests.helpers import run

pytestmark = pytest.mark.usefixtures("forum")


@pytest.mark.parametrize(
    ("query", "narrowed"),
    [
        ("category:support", "category:=support/bugs"),
        ("categories:support,dev -category:uploads", "-category:uploads category:=support/bugs"),
    ],
)
def test_a_facet_takes_the_place_of_the_wider_category(query, narrowed):
    facets = compute_stats(run(query)).categories
    assert next(facet.query for facet in facets if facet.name == "Support › Bugs") == narrowed
    assert all(run(facet.query).count() == facet.count for facet in facets)
