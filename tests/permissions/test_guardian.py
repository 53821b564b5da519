import logging

import pytest
from django.contrib.auth.models import AnonymousUser, User
from django.core import checks

from postsfilter import Guardian, NotFound, PostsFilter, UnknownActor, posting, serialize_posts
from postsfilter.models import Category, Forum, Group, Member, Membership, Post, Tag
from postsfilter.permissions import exclusions
from postsfilter.testing.factories import MemberFactory
from tests import naive_model as naive
from tests.helpers import ACTORS, actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


def visible(guardian):
    return set(guardian.posts().values_list("id", flat=True))


@pytest.mark.parametrize("name", ACTORS)
def test_fetching_by_id_obeys_the_table_and_hidden_looks_missing(name):
    guardian, expected = actor(name).snapshot(), {post["id"] for post in naive.Model(name).visible}
    for post_id in [*naive.POSTS, 999_999, 2**70]:
        if post_id in expected:
            assert guardian.get_post(post_id).pk == post_id
        else:
            with pytest.raises(NotFound, match=r"^Post not found\.$"):
                guardian.get_post(post_id)


def test_django_users():
    namesake = User.objects.create(username="ada", is_staff=True)
    assert visible(Guardian(AnonymousUser())) == visible(Guardian())
    assert visible(Guardian(namesake)) == visible(actor("logged_in"))
    Member.objects.filter(username="sam").update(user=namesake)
    assert visible(Guardian(namesake)) == visible(actor("sam")) != visible(Guardian())
    root = User.objects.create(username="root", is_superuser=True)
    assert visible(Guardian(root)) == visible(actor("ada")) == visible(actor("system"))
    root.is_active = False
    assert not Guardian(root).is_logged_in
    assert visible(Guardian(root)) == visible(Guardian())


def test_a_member_may_be_called_like_a_built_in_actor():
    member = MemberFactory(username="System")
    assert actor("@system").member == member
    assert not actor("@system").is_admin
    assert actor("system").is_admin
    for name in ("nosuch", "@anonymous", "", "\0"):
        with pytest.raises(UnknownActor):
            actor(name)


def test_a_kept_guardian_does_not_outlive_withdrawn_access():
    sam = actor("sam")
    assert PostsFilter("category:vip", sam).count()
    Membership.objects.filter(member__username="sam").delete()
    assert not PostsFilter("category:vip", sam).count()


@pytest.mark.parametrize(
    ("model", "lookup", "queries"),
    [
        (Tag, {"name": "legal-hold"}, ["tag:legal-hold", "-tag:legal-hol", "tag:bug+legal-hold", "tag:*"]),
        (Group, {"name": "watchlist"}, ["group:watchlist", "-group:watchlis"]),
        (Category, {"slug": "ideas"}, ["category:ideas", "-category:idea", "category:labs/ideas"]),
    ],
)
def test_a_hidden_name_is_like_one_that_does_not_exist(model, lookup, queries):
    def observed():
        return [
            (run(query, "sam").warnings, serialize_posts(run(query, "sam").search(), actor("sam"))) for query in queries
        ]

    before = observed()
    model.objects.filter(**lookup).update(name="zzz", **{"slug" if model is Category else "key": "zzz"})
    assert observed() == before


def test_login_required_hides_posts_and_names():
    Forum.objects.update(login_required=True)
    for query in ("", "-tag:bug", "username:samm", "category:suport", "tag:urgnet", "group:helper"):
        assert ids(query) == []
        assert all(warning.suggestion is None for warning in run(query).warnings)
    assert run("username:sam").warnings
    assert ids("", "logged_in")


class TestExcludedCategories:
    @pytest.mark.parametrize("entry", ["support", " Support ,dev/bugs", "1", ["SUPPORT"]])
    def test_nobody_sees_them_or_their_descendants(self, settings, entry):
        inside = set(ids("category:support", "ada"))
        settings.POSTSFILTER_EXCLUDED_CATEGORIES = entry
        assert not inside & visible(actor("system"))
        assert run("category:support/bugs", "ada").warnings
        assert serialize_posts(Post.objects.filter(pk__in=inside), actor("ada")) == []

    def test_environment_and_settings_both_apply(self, settings, monkeypatch):
        expected = ids("-category:support,dev", "ada")
        settings.POSTSFILTER_EXCLUDED_CATEGORIES = "dev"
        monkeypatch.setenv("POSTSFILTER_EXCLUDED_CATEGORIES", "support")
        assert ids("", "ada") == expected

    def test_fetches_and_writes_are_refused_and_logged(self, settings, caplog):
        post = run("category:support", "ada").search()[0]
        settings.POSTSFILTER_EXCLUDED_CATEGORIES = "support"
        ada = actor("ada")
        for attempt in (
            lambda: ada.get_post(post.pk),
            lambda: posting.reply(ada, post.topic_id, "Text"),
            lambda: posting.edit_post(ada, post, "Text"),
            lambda: posting.tag_topic(ada, post.topic_id, add=["bug"]),
            lambda: posting.create_topic(ada, "Title", "Text", category=2),
        ):
            caplog.clear()
            with caplog.at_level(logging.DEBUG, "postsfilter"), pytest.raises(NotFound):
                attempt()
            assert [record.levelname for record in caplog.records] == ["DEBUG"]

    def test_an_entry_that_names_nothing_is_loud(self, settings, caplog, monkeypatch):
        monkeypatch.setattr(exclusions, "_warned_at", {})
        settings.POSTSFILTER_EXCLUDED_CATEGORIES = "dev,suport"
        ids("")
        assert [(record.levelname, "'suport'" in record.message) for record in caplog.records] == [("WARNING", True)]
        assert [message.id for message in checks.run_checks(databases=["default"])] == ["postsfilter.W001"]
