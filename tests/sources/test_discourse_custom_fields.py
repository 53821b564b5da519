"""Older versions of Discourse keep solutions and assignments as custom fields of a topic."""

import pytest

from tests.helpers import ids
from tests.sources.discourse_forum import OPEN, STAFF, TEAM, import_discourse

pytestmark = pytest.mark.django_db

FIELDS = (
    "topic_id, name, value",
    (OPEN, "accepted_answer_post_id", OPEN),
    (OPEN, "accepted_answer_post_id", OPEN),
    (STAFF, "accepted_answer_post_id", None),
    (STAFF, "solved_auto_close_topic_timer_id", STAFF),
    (STAFF, "accepted_answer_post_id", "true"),
    (OPEN, "assigned_to_id", "nobody"),
    (STAFF, "assigned_to_id", 2),
    (TEAM, "assigned_by_id", 2),
    (TEAM, "accepted_answer_post_id", 999),
)


def test_they_are_read(tmp_path):
    summary = import_discourse(tmp_path, topic_custom_fields=FIELDS)
    assert (ids("solved:yes", "system"), ids("assigned_to:mod", "system")) == ([OPEN], [STAFF])
    assert summary.notes["solutions that name an absent post, left out"] == 1


@pytest.mark.parametrize("solved", [[], [TEAM]])
def test_those_left_beside_the_newer_tables_are_stale(tmp_path, solved):
    import_discourse(
        tmp_path,
        topic_custom_fields=FIELDS,
        discourse_solved_solved_topics=("answer_post_id", *zip(solved)),
        assignments=("topic_id, assigned_to_id",),
    )
    assert (ids("solved:yes", "system"), ids("assigned_to:*", "system")) == (solved, [])
