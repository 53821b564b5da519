"""Site settings and pseudo-groups, as they decide who reads what."""

import pytest
from django.contrib.auth.models import User

from postsfilter import Guardian, NotAllowed, posting
from postsfilter.models import Forum, Group, Member, Tag
from postsfilter.sources.export import export_forum
from postsfilter.sources.importing import import_forum
from postsfilter_workflows.nodes.reading import public_actor
from tests.helpers import actor, api_client, ids, read_jsonl
from tests.sources.discourse_forum import DRAFT, GROUPS, MEMBERS, OPEN, STAFF, TEAM, USERS, import_discourse, seen_by
from tests.sources.samples import database_contents
from tests.workflows.helpers import listing, node, run_chain

pytestmark = pytest.mark.django_db

SUPPRESSED = {"suppress_secured_categories_from_admin": "t"}
LOGGED_IN = {"logged_in", "sam", "mod", "ada"}


def readers_of(post_id):
    return {name for name in ("anonymous", *LOGGED_IN) if post_id in seen_by(actor(name))}


@pytest.mark.parametrize(
    ("given", "readers"),
    [
        ({}, {"ada", "mod"}),
        ({"shared_drafts_allowed_groups": "1"}, {"ada"}),
        ({"shared_drafts_allowed_groups": ""}, {"ada"}),
        ({"shared_drafts_allowed_groups": "41"}, {"ada", "sam"}),
        ({"shared_drafts_allowed_groups": "0"}, LOGGED_IN),
        ({"shared_drafts_allowed_groups": "4|5"}, LOGGED_IN),
        ({"shared_drafts_min_trust_level": "admin"}, {"ada"}),
        ({"shared_drafts_min_trust_level": "admin", "shared_drafts_allowed_groups": "3"}, {"ada", "mod"}),
        (SUPPRESSED, {"ada", "mod"}),
        (SUPPRESSED | {"shared_drafts_allowed_groups": "41"}, {"sam"}),
    ],
)
def test_who_reads_drafts(tmp_path, given, readers):
    import_discourse(tmp_path, given)
    assert readers_of(DRAFT) == readers
    assert ids("topic_type:draft", "system") == [DRAFT]


def test_admins_who_are_held_to_their_groups(tmp_path):
    import_discourse(tmp_path, SUPPRESSED)
    assert (readers_of(TEAM), readers_of(STAFF)) == ({"sam"}, {"ada", "mod"})
    assert actor("ada").is_admin
    assert not actor("ada").categories().find("team")
    root = Guardian(User.objects.create(username="root", is_superuser=True))
    assert TEAM in seen_by(root) & seen_by(actor("system"))
    assert import_discourse(tmp_path).changes == {("forum settings", "changed"): 1}
    assert readers_of(TEAM) == {"sam", "ada"}


def test_group_5_is_everyone_who_is_logged_in(tmp_path):
    import_discourse(
        tmp_path,
        {"whispers_allowed_groups": "0|4|5"},
        category_groups=("category_id, group_id, permission_type", (MEMBERS, 5, 1), (TEAM, 5, 3), (STAFF, 4, 1)),
        tags=("id, name", (1, "inside")),
        topic_tags=("topic_id, tag_id", (OPEN, 1)),
        tag_group_memberships=("tag_id, tag_group_id", (1, 1)),
        tag_group_permissions=("tag_group_id, group_id, permission_type", (1, 5, 1)),
    )
    assert (readers_of(MEMBERS), readers_of(TEAM), readers_of(STAFF)) == (LOGGED_IN, LOGGED_IN, {"ada"})
    assert (ids("tag:inside"), ids("tag:inside", "logged_in")) == ([], [OPEN])
    newcomer = Guardian(User.objects.create(username="newcomer"))
    assert posting.reply(newcomer, MEMBERS, "Hello").number == 2
    for refused in ({"topic": TEAM}, {"topic": MEMBERS, "whisper": True}):
        with pytest.raises(NotAllowed):
            posting.reply(newcomer, raw="Hello", **refused)


@pytest.mark.parametrize(
    ("tables", "readers"),
    [
        ({"groups": ("id, name, automatic", *GROUPS[:3], (5, "founders", "f"))}, {"ada"}),
        ({"groups": ("id, name", (5, "founders")), "group_users": ("group_id, user_id", (5, 3))}, {"ada", "sam"}),
    ],
)
def test_a_forum_with_its_own_group_5(tmp_path, tables, readers):
    import_discourse(tmp_path, {"shared_drafts_allowed_groups": "0"}, **tables)
    assert (readers_of(MEMBERS), readers_of(DRAFT)) == (readers, LOGGED_IN)


def test_the_older_switch_for_whispers(tmp_path):
    import_discourse(tmp_path, {"enable_whispers": "t"})
    assert [group.name for group in Group.objects.filter(whispers=True)] == ["staff"]


def test_a_forum_that_its_server_makes_private(tmp_path, settings):
    settings.POSTSFILTER_PUBLIC = True
    assert "Anyone can read the forum's public categories" in str(import_discourse(tmp_path))
    settings.POSTSFILTER_LOGIN_REQUIRED = True
    summary = import_discourse(tmp_path, {"login_required": "f"})
    assert "Only those who are logged in can read the forum, as POSTSFILTER_LOGIN_REQUIRED is on." in str(summary)
    assert readers_of(OPEN) == LOGGED_IN
    assert api_client("anonymous").get("/api/filters/username/values/").status_code == 401
    assert public_actor() == "logged_in"
    sending = node("Send", "http_request", url="https://example.org/")
    assert "requires a login" in run_chain(listing(topics=[OPEN]), sending, dry_run=True).error

    export_forum(tmp_path / "export.jsonl")
    assert "login_required" not in read_jsonl(tmp_path / "export.jsonl")[0]
    settings.POSTSFILTER_LOGIN_REQUIRED = False
    assert "anonymous" in readers_of(OPEN)
    assert "as the source requires a login." in str(
        import_discourse(
            tmp_path,
            {"login_required": "t"},
        )
    )


def test_an_export_keeps_every_permission(tmp_path):
    import_discourse(
        tmp_path,
        SUPPRESSED | {"shared_drafts_allowed_groups": ""},
        users=(USERS, (1, "ada", "t", "f", "f", None), (3, "sam", "f", "f", "t", "2999-01-01 00:00:00")),
        tags=("id, name", (1, "merger")),
        category_tags=("category_id, tag_id", (STAFF, 1)),
    )
    export_forum(tmp_path / "export.jsonl")
    before = database_contents()
    Forum.objects.update(draft_readers=None, logged_in_group=None, restricts_admins=False)
    Member.objects.update(active=True, suspended_till=None)
    Tag.objects.update(categories=None)
    import_forum(tmp_path / "export.jsonl")
    after = database_contents()
    after["Forum"][0]["exported_at"] = None
    assert after == before


def test_what_an_archive_says_unclearly_is_private(load, archive):
    archive["forum"] |= {"draft_readers": "staff", "restricts_admins": "perhaps", "logged_in_group": "all"}
    archive["sam"]["active"] = "perhaps"
    archive["idea"]["categories"] = "vip"
    assert load().notes["permissions that could not be understood, made private"] == 5
    assert list(Forum.objects.values_list("draft_readers", "restricts_admins", "logged_in_group")) == [([], True, None)]
    assert (Member.objects.get(pk=1).is_suspended, Tag.objects.get(pk=2).categories) == (True, [])
