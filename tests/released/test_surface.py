import os

import pytest

from tests.released.surface import PINNED, surface

pytestmark = [pytest.mark.django_db, pytest.mark.no_database]


def test_the_public_surface_is_the_pinned_one():
    pinned, current = set(PINNED.read_text().splitlines()), surface()
    assert sorted(pinned - current) == [], "A release has promised these. Put them back."
    if os.environ.get("PIN_SURFACE"):
        PINNED.write_text("".join(f"{line}\n" for line in sorted(current)))
    else:
        assert sorted(current - pinned) == [], "If these are meant to be public for good, run `make surface`."
