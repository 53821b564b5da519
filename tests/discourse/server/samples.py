"""The forums that tests start from. Each is built once, and every call returns a new copy."""

from functools import cache
from pathlib import Path

from tests.discourse.server.forum import Forum
from tests.discourse.server.schema import FULL, STAFF

_BACKUP = Path(__file__).parents[2] / "conformance" / "discourse-backup.sql.gz"


def conformance_forum(path=":memory:"):
    return _build(_BACKUP).copy(path)


def empty_forum(path=":memory:"):
    """Only the system user and the automatic groups."""
    return _build(None).copy(path)


def small_forum(path=":memory:"):
    """Users: 1 ada (admin), 2 mod (moderator), 3 sam (in team), 4 kim. Groups: 41 team. Staff may whisper.

    Categories: 1 General, 2 Team (restricted to team). Tags: 1 bug, 2 urgent.
    Topic 1 is sam's, in General, tagged bug, with posts 1 and 2. Topic 2 is sam's, in Team, with post 3.
    """
    return _build_small().copy(path)


@cache
def _build(source):
    return Forum.create(source)


@cache
def _build_small():
    forum = empty_forum()
    forum.set_settings(title="Small forum", whispers_allowed_groups=[STAFF])
    for username, columns in {"ada": {"admin": True}, "mod": {"moderator": True}, "sam": {}, "kim": {}}.items():
        forum.create_user(username, name=username.title(), **columns)
    forum.create_group("team", members=["sam"])
    general = forum.create_category("General", definition=False)
    team = forum.create_category("Team", permissions={"team": FULL}, definition=False)
    topic = forum.create_topic("Uploads fail on Mondays", "Every upload fails with an error.", general, "sam", ["bug"])
    forum.reply(topic, "The same happens to me, with small files too.", "kim")
    forum.create_topic("Plans for the next release", "Only the team can read these plans.", team, "sam")
    forum.create_tag("urgent")
    forum.take_webhooks()
    return forum
