"""Loads the forum's own row."""

from django.utils import timezone

from postsfilter.models import Forum
from postsfilter.sources.records import FORMAT, FORUM_PERMISSIONS, ForumRecord
from postsfilter.sources.staging import Staging


def load_settings(forum: Forum, staging: Staging) -> None:
    source = staging.forum
    settings: dict[str, object] = {"name": source.name or forum.name, "url": source.url or forum.url}
    settings |= {name: getattr(source, name) for name in _given_permissions(staging)}
    changed = {name: value for name, value in settings.items() if getattr(forum, name) != value}
    if changed and (forum.imported_at or staging.is_partial):
        staging.summary.count("forum settings", "changed")
    if staging.is_partial:
        _advance_times(staging)
    else:
        changed |= {"as_of": staging.as_of, "exported_at": source.exported_at, "imported_at": timezone.now()}
        changed |= settings | {"is_demo": source.demo, "live_source": staging.live_source}
    # Most partial imports leave the row alone, and so do not wait for each other here.
    if changed:
        forum, _ = Forum.objects.update_or_create(pk=Forum.ID, defaults=changed)
    staging.summary.audience = describe_audience(forum)


def _given_permissions(staging: Staging) -> list[str]:
    """In a partial import, a setting that is left out stays, so that a bare `forum` line cannot open the forum."""
    source, default = staging.forum, ForumRecord(format=FORMAT)
    return [
        name
        for name in FORUM_PERMISSIONS
        if not staging.is_partial
        or name in staging.named_forum_fields
        or getattr(source, name) != getattr(default, name)
    ]


def _advance_times(staging: Staging) -> None:
    """Store the times of a `forum` record that has any. The database compares them, as other imports may be running."""
    if staging.forum.as_of or staging.forum.exported_at:
        for name, time in (("as_of", staging.as_of), ("exported_at", staging.forum.exported_at)):
            if time:
                Forum.objects.exclude(**{f"{name}__gte": time}).update(**{name: time})


def describe_audience(forum: Forum) -> str:
    if not forum.requires_login:
        return "Anyone can read the forum's public categories. If it is private, set POSTSFILTER_LOGIN_REQUIRED."
    cause = "the source requires a login" if forum.login_required else "POSTSFILTER_LOGIN_REQUIRED is on"
    return f"Only those who are logged in can read the forum, as {cause}."
