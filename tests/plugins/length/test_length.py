import pytest

from postsfilter.testing import assert_filter_obeys_laws, make_post


@pytest.mark.django_db
def test_longer_than():
    make_post("Short")
    make_post("Somewhat longer")
    make_post("A long whisper", whisper=True)
    assert_filter_obeys_laws("longer_than:10")
