"""PostsFilter shows each user what machina's own permission handler allows."""

import itertools
import random
from copy import copy

import pytest
from django.contrib.auth.models import AnonymousUser, Group, User
from django.core import checks
from django.core.management import call_command
from django.db import transaction
from django.urls import reverse
from machina.apps.forum.models import Forum
from machina.apps.forum_permission.handler import PermissionHandler
from machina.apps.forum_permission.models import ForumPermission, GroupForumPermission, UserForumPermission
from machina.conf import settings as machina_settings

from postsfilter import Guardian, PostsFilter
from postsfilter.models import Membership
from postsfilter_machina import permissions
from tests.plugins.machina.project.board import (
    ANONYMOUS,
    AUTHENTICATED,
    READ,
    add_forum,
    add_post,
    add_topic,
    allowed,
    build_permission,
    deny,
    grant,
    shown,
)


def set_defaults(monkeypatch, codenames):
    monkeypatch.setattr(machina_settings, "DEFAULT_AUTHENTICATED_USER_FORUM_PERMISSIONS", codenames)


def replace_permissions(rows):
    for model in (UserForumPermission, GroupForumPermission):
        model.objects.all().delete()
        model.objects.bulk_create(copy(row) for row in rows if isinstance(row, model))


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 100), marks=pytest.mark.full)])
def test_random_permission_tables(seeds, monkeypatch, root):
    with transaction.atomic():
        users = [User.objects.create(username=f"user{n}", is_staff=n == 0, is_active=n != 1) for n in range(7)]
        users += [root, User.objects.create(username="former", is_superuser=True, is_active=False)]
        groups = [Group.objects.create(name=f"group{n}") for n in range(3)]
        category = add_forum("Category", type=Forum.FORUM_CAT)
        child = add_forum("Child", category)
        forums = [child, add_forum("Grandchild", child), add_forum("Second"), add_forum("Third")]
        for forum in forums:
            add_post(add_topic(forum, users[2]).topic, users[3], approved=False)
            add_topic(forum, users[2], approved=False)
        forums += [category, add_forum("Link", type=Forum.FORUM_LINK)]
    outcomes = set()
    for seed in seeds:
        chance = random.Random(seed)
        set_defaults(monkeypatch, chance.choice([[], ["can_see_forum"], ["can_see_forum", READ]]))
        density = chance.choice([0.1, 0.25, 0.5])
        cells = itertools.product([ANONYMOUS, AUTHENTICATED, *groups, *users[:5], root], [None, *forums])
        rows = [
            build_permission(holder, forum, chance.random() < 0.6, codename)
            for holder, forum in cells
            for codename, share in [(READ, 1 if forum else 2), ("can_see_forum", 0.4), ("can_approve_posts", 0.2)]
            if chance.random() < density * share
        ]
        with transaction.atomic():
            replace_permissions(rows)
            for group in groups:
                group.user_set.set(chance.sample(users, chance.randrange(6)))
        call_command("sync", verbosity=0)
        for user in [AnonymousUser(), *users]:
            outcomes.add(frozenset(expected := allowed(user)))
            assert shown(user) == expected, (seed, user)
    assert len(outcomes) >= 8


@pytest.mark.parametrize("sample_size", [120, pytest.param(3_000, marks=pytest.mark.full)])
def test_the_rule_in_each_combination_of_rows(sample_size, monkeypatch, ann, bob):
    """Two groups can disagree, and machina's admin never saves the last holder's row, though its model does."""
    forum = add_forum("Forum")
    groups = [ann.groups.create(name=name) for name in ("one", "two")]
    cells = list(itertools.product([ann, groups[0], AUTHENTICATED], [None, forum]))
    extras = [[], [build_permission(ann, codename="can_see_forum")]]
    for holder in (groups[1], {**AUTHENTICATED, "user": bob}):
        extras += [[build_permission(holder, *cell)] for cell in itertools.product([None, forum], [True, False])]
    choices = [[None, build_permission(*cell, True), build_permission(*cell, False)] for cell in cells]
    cases = list(itertools.product([[], [READ]], extras, *choices))
    person = permissions.Person(ann.pk, frozenset(group.pk for group in groups))
    for defaults, extra, *rows in random.Random(0).sample(cases, sample_size):
        set_defaults(monkeypatch, defaults)
        with transaction.atomic():
            replace_permissions([*extra, *rows])
            expected = PermissionHandler().can_read_forum(forum, ann)
            assert permissions.ReadPermissions().may_read(person, forum.pk) == expected, (defaults, extra, rows)
            transaction.set_rollback(True)


def test_each_change_of_rights_is_mirrored_at_its_commit(ann, bob):
    forum, other = add_forum("Forum"), add_forum("Other")
    post = add_topic(forum)

    def readers():
        users = [AnonymousUser(), *User.objects.all()]
        assert all(shown(user) == allowed(user) for user in users)
        return {str(user) for user in users if shown(user) == {post.pk}}

    assert readers() == set()
    grant(ANONYMOUS, forum)
    assert readers() == {"AnonymousUser"}
    grant(AUTHENTICATED, forum)
    denial = deny(ann, forum)
    assert readers() == {"AnonymousUser", "bob"}
    cat = User.objects.create(username="cat")
    assert readers() == {"AnonymousUser", "bob", "cat"}
    banned = Group.objects.create(name="banned")
    deny(banned, forum)
    cat.groups.add(banned)
    denial.delete()
    assert readers() == {"AnonymousUser", "ann", "bob"}
    banned.user_set.set([bob])
    assert readers() == {"AnonymousUser", "ann", "cat"}
    banned.delete()
    assert readers() == {"AnonymousUser", "ann", "bob", "cat"}
    grant(ann, other)
    forum.refresh_from_db()
    forum.move_to(Forum.objects.get(pk=other.pk))
    assert readers() == {"ann"}
    bob.is_superuser = True
    bob.save()
    assert readers() == {"ann", "bob"}
    ann.is_active = False
    ann.save()
    assert readers() == {"bob"}


def test_a_denial_made_in_machinas_admin_is_mirrored(client, ann, root):
    post = add_topic(forum := add_forum("Forum"))
    grant(AUTHENTICATED)
    assert shown(ann) == {post.pk}
    client.force_login(root)
    form = dict.fromkeys(ForumPermission.objects.values_list("codename", flat=True), "not-set")
    url = reverse("admin:forum_forum_editpermission_user", args=[forum.pk, ann.pk])
    client.post(url, form | {READ: "not-granted"})
    assert shown(ann) == allowed(ann) == set()


def test_machinas_lists_and_pages_disagree_after_a_denial_and_the_pages_count(client, ann):
    """machina's lists carry a denial over to every later forum, though that forum's topics still open."""
    first, second = add_forum("First"), add_forum("Second")
    post = add_topic(second)
    grant(AUTHENTICATED)
    deny(ann, first)
    assert not PermissionHandler().get_readable_forums(Forum.objects.all(), ann)
    client.force_login(ann)
    (result,) = client.get("/posts/api/posts/").json()["results"]
    assert result["id"] == post.pk
    assert client.get(result["post_url"]).status_code == 200


def test_staff_and_machinas_moderators_see_no_more_than_others(ann):
    ann.is_staff = True
    ann.save()
    for codename in ("can_see_forum", "can_approve_posts", "can_edit_posts", "can_move_topics"):
        grant(ann, codename=codename)
    add_topic(add_forum("Private"))
    grant(ann, public := add_forum("Public"))
    post = add_topic(public)
    add_post(post.topic, ann, approved=False)
    assert shown(ann) == {post.pk}
    assert not Guardian(ann).is_staff


def test_only_superusers_know_of_groups_and_nobody_of_computed_ones(ann, bob, root):
    post = add_topic(forum := add_forum("Forum"), ann)
    ann.groups.create(name="team")
    grant(AUTHENTICATED)
    deny(bob, forum)
    assert [group.name for group in Guardian(root).groups()] == ["team"]
    assert shown(root, "group:team") == {post.pk}
    assert not Guardian(ann).groups()
    computed = Membership.objects.exclude(group__name="team").filter(member=ann.pk).get().group
    assert PostsFilter(f'group:"{computed.name}"', Guardian(root)).count() == 0


def test_denials_in_many_forums_copy_an_audience_only_once():
    with transaction.atomic():
        users = [User.objects.create(username=f"user{n}") for n in range(40)]
        grant(AUTHENTICATED)
        for user in users[:4]:
            deny(user, add_forum(f"Not for {user}"))
    assert Membership.objects.count() == 36 + 4 * 3


@pytest.mark.parametrize("cause", ["PermissionHandler.can_read_forum", "at 1.4.0"])
def test_a_rule_that_is_not_machinas_own_makes_every_forum_private(cause, monkeypatch, ann, root):
    post = add_topic(add_forum("Forum"))
    grant(AUTHENTICATED)
    assert (shown(ann), checks.run_checks()) == ({post.pk}, [])
    if "1.4" in cause:
        monkeypatch.setattr(permissions.metadata, "version", lambda _: "1.4.0")
    else:
        monkeypatch.setattr(PermissionHandler, "can_read_forum", lambda *_: False)
    call_command("sync", verbosity=0)
    assert (shown(ann), shown(root)) == (set(), {post.pk})
    (warning,) = checks.run_checks()
    assert cause in warning.msg
