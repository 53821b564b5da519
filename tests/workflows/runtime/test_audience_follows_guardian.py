"""The audience check has its own reading of the rules, which must be the guardian's."""

from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from postsfilter import Guardian
from postsfilter.models import Forum, Member
from postsfilter.testing.factories import (
    CategoryFactory,
    GroupFactory,
    MemberFactory,
    PostFactory,
    TagFactory,
    TopicFactory,
)
from postsfilter_workflows.runtime import audience

pytestmark = pytest.mark.django_db

LOGGED_IN = 5


@pytest.fixture
def team():
    """A group, with a member of each rank inside it and outside it."""
    ranks = [{}, {"moderator": True}, {"admin": True}]
    for rank in [*ranks, {"admin": True, "system": True}]:
        MemberFactory(**rank)
    return GroupFactory(members=[MemberFactory(**rank) for rank in ranks], whispers=True).pk


@pytest.fixture
def posts(team):
    def below(**fields):
        return PostFactory(topic=TopicFactory(category=CategoryFactory(parent=CategoryFactory(**fields))))

    return [
        *(below(readers=readers) for readers in (None, [], [team], [LOGGED_IN])),
        below(deleted=True),
        *(PostFactory(topic=TopicFactory(**fields)) for fields in ({"kind": "draft"}, {"listed": False})),
        *(PostFactory(**flags) for flags in ({"whisper": True}, {"hidden": True})),
    ]


def allowed(sources):
    """The actors whom the restrictions let in."""
    limits = audience.get_restrictions(sources)
    tests = [limit.members for limit in limits if limit.members is not None]
    members = {f"@{member}" for member in Member.objects.filter(*tests)}
    return members | (set() if tests else {"logged_in"} if limits else {"logged_in", "anonymous"})


@pytest.mark.parametrize("restricts_admins", [False, True])
def test_every_source_is_for_those_whom_the_guardian_shows_it(team, posts, restricts_admins, settings):
    tags = [TagFactory(readers=readers) for readers in (None, [], [team], [LOGGED_IN])]
    posts[0].topic.tags.set(tags)
    for draft_readers, login in [*product([None, [], [team], [LOGGED_IN]], [False]), (None, True)]:
        settings.POSTSFILTER_LOGIN_REQUIRED = login
        Forum.objects.update(restricts_admins=restricts_admins, draft_readers=draft_readers, logged_in_group=LOGGED_IN)
        actors = [*map(Guardian, Member.objects.all()), Guardian(), Guardian.for_username("logged_in")]
        seen = {str(each): {*each.posts(), *each.tags()} for each in map(Guardian.snapshot, actors)}
        sources = {post: audience.sources_of_post(post) for post in posts}
        sources |= {tag: {audience.FORUM, ("tag", tag.pk)} for tag in tags}
        for thing, own in sources.items():
            assert allowed(own) == {name for name, things in seen.items() if thing in things}, (own, draft_readers)
        for each in actors:
            assert audience.sources_of_posts(each.posts()) <= audience.readable_sources(each)


def test_an_admin_who_is_held_to_their_groups_is_an_outsider_too(team):
    source, admins_only = ({("category", CategoryFactory(readers=[group]).pk)} for group in (team, 1))
    GroupFactory(members=[MemberFactory(username="ada", admin=True)], pk=1)
    assert audience.find_audience_gap(source, admins_only) is None
    Forum.objects.update(restricts_admins=True)
    assert audience.find_audience_gap(source, admins_only)[0] == "@ada could read this"


def test_a_suspended_member_counts_as_they_will_be_when_they_return(team):
    away = MemberFactory(username="away", moderator=True, active=False)
    destination = {("category", CategoryFactory(readers=[GroupFactory(members=[away]).pk]).pk)}
    assert audience.find_audience_gap({audience.WHISPER}, destination)[0] == "@away could read this"
    assert audience.find_audience_gap({audience.HIDDEN, ("filter", "assigned_to")}, destination) is None


def test_other_kinds_of_source_restrict_nothing_and_reach_no_statement():
    with CaptureQueriesContext(connection) as statements:
        assert audience.get_restrictions(("post", 987_000 + number) for number in range(1000)) == []
    assert not [each for each in statements if "987" in each["sql"]]
