"""The OpenAPI schema at /api/schema/."""

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.settings import patched_settings

from postsfilter.testing import temporary_registration
from tests.helpers import api_client

pytestmark = pytest.mark.usefixtures("forum")


def get_schema():
    return api_client("system").get("/api/schema/").json()


def test_it_is_generated_without_warnings():
    GENERATOR_STATS.reset()
    get_schema()
    assert not GENERATOR_STATS


def test_it_describes_every_field_of_a_post():
    with temporary_registration() as registry:
        registry.add_field("mood", lambda posts, guardian: {})
        post = api_client("system").get("/api/posts/?limit=1").json()["results"][0]
        assert "mood" in post
        assert set(get_schema()["components"]["schemas"]["Post"]["properties"]) == set(post)


def test_a_hosts_settings_do_not_change_it():
    expected = get_schema()
    with patched_settings({"COMPONENT_SPLIT_REQUEST": True, "CAMELIZE_NAMES": True, "ENFORCE_NON_BLANK_FIELDS": True}):
        assert get_schema() == expected
