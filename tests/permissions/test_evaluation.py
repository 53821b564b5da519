"""A rule gives the same answer in Python as in the database."""

import pytest
from django.db.models import Q

from postsfilter.models import Post, Topic
from postsfilter.permissions.evaluation import as_predicate
from tests.helpers import ACTORS, actor

pytestmark = pytest.mark.usefixtures("forum")


@pytest.mark.parametrize("login_required", [False, True])
def test_it_admits_the_rows_that_the_database_does(settings, login_required):
    settings.POSTSFILTER_LOGIN_REQUIRED = login_required
    for access in (actor(name).access for name in ACTORS):
        for model, rule in ((Post, access.post_rule()), (Topic, access.topic_rule())):
            admitted = {row["id"] for row in filter(as_predicate(model, rule), model.objects.values())}
            assert admitted == set(model.objects.filter(rule).values_list("id", flat=True))


@pytest.mark.parametrize("rule", [~Q(hidden=True), Q(number__gt=1), Q(topic__listed=True), Q(id=1) ^ Q(id=2)])
def test_a_rule_of_another_form_is_refused(rule):
    with pytest.raises(NotImplementedError):
        as_predicate(Post, rule)
