"""Reads everything that decides who sees what, and applies it in one transaction."""

from typing import Any

from django.utils import timezone

from postsfilter.discourse.errors import DiscourseError, Unavailable
from postsfilter.discourse.sync import categories, groups, members, tags
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.sync.session import Record, Session, read_basics
from postsfilter.sources.discourse import permissions
from postsfilter.sources.discourse.settings import NEEDED_SETTINGS, Settings
from postsfilter.sources.records import FORMAT

_RESTRICTS_ADMINS = "suppress_secured_categories_from_admin"


def read_permissions(session: Session) -> None:
    asked_at = timezone.now()
    session.verify_key()
    values = _read_settings(session)
    settings = Settings(values)
    if not session.has_key and settings.is_restriction_on("login_required"):
        with session.writing():
            session.apply([{"type": "forum", "format": FORMAT, "login_required": True}])
        raise DiscourseError("The forum requires a login, so nothing of it is public. Give an API key.")
    session.state.settings = values
    listed_groups = groups.fetch(session)
    group_ids = {group.name: group.id for group, _ in listed_groups}
    listed_categories = categories.fetch(session, group_ids)
    listed_tags = tags.fetch(session, group_ids)
    flagged = members.fetch_flagged(session)
    pseudo_groups = permissions.pseudo_groups_beside(
        {group.id for group, people in listed_groups if people.ids or not group.automatic}
    )
    # The key may have lost its rights since the first request, and then these answers lack what is private.
    session.verify_key()
    with session.writing():
        people = (person for _, found in listed_groups for person in found.people)
        session.apply(
            [
                _forum_record(session, settings, permissions.logged_in_group(pseudo_groups)),
                *members.build_records(session, asked_at, people, flagged),
                *groups.build_records(
                    session, asked_at, [row for row in listed_groups if row[0].id not in pseudo_groups]
                ),
                *categories.build_records(session, asked_at, listed_categories.records),
                *tags.build_records(session, asked_at, listed_tags),
            ]
        )
        unlisted = sorted(listed_categories.muted_ids | settings.ids("shared_drafts_category"))
        session.save(settings=values, unlisted_category_ids=unlisted, permissions_at=asked_at, warned_at=None)


def _read_settings(session: Session) -> dict[str, str]:
    """A setting that the answer lacks keeps its last value, so that a short answer cannot lift a restriction."""
    basics = read_basics(session.client)
    given = {name: basics[name] for name in ("title", "login_required") if name in basics}
    if session.has_key:
        names = [*NEEDED_SETTINGS, "tagging_enabled"]
        answer = session.client.get("/admin/site_settings.json", {"names[]": names})
        rows = parse(answer, list[dict[str, Any]], "site_settings")
        if not rows:
            raise Unavailable("Discourse's answer lists no site settings.")
        # A login that the server's configuration requires shows only in the basics.
        given = {row["setting"]: row.get("value") for row in rows if row.get("setting") in names} | given
    return {**session.state.settings, **{name: _as_text(value) for name, value in given.items()}}


def _as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _forum_record(session: Session, settings: Settings, logged_in: int) -> Record:
    record: Record = {"type": "forum", "format": FORMAT, "name": settings.text("title"), "url": session.state.url}
    record["logged_in_group"] = logged_in
    if "login_required" in settings:
        record["login_required"] = settings.is_restriction_on("login_required")
    if _RESTRICTS_ADMINS in settings:
        record["restricts_admins"] = settings.is_restriction_on(_RESTRICTS_ADMINS)
    if session.has_key:
        record["draft_readers"] = permissions.draft_readers(settings, logged_in)
    return record
