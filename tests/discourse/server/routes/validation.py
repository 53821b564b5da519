"""Discourse's checks on what is written. Each raises the refusal, or returns the value as it will be stored."""

import re

from tests.discourse.server import web
from tests.discourse.server.schema import FULL, MESSAGE
from tests.discourse.server.text import without_comments


def _check_length(label, length, lowest, highest):
    if length < lowest:
        raise web.error(422, f"{label} is too short (minimum is {lowest} characters)")
    if length > highest:
        raise web.error(422, f"{label} is too long (maximum is {highest} characters)")


def clean_raw(request, raw, is_first, validate=True):
    settings, raw = request.guardian.settings, str(raw or "").rstrip()
    if validate:
        lowest = settings["min_first_post_length" if is_first else "min_post_length"]
        # HTML comments count towards the maximum, but not towards the minimum.
        _check_length("Body", len(without_comments(raw).strip()), lowest, len(raw))
        _check_length("Body", len(raw), 0, settings["max_post_length"])
    return raw


def clean_title(request, title, topic_id=None, validate=True):
    settings, title = request.guardian.settings, " ".join(str(title or "").split())
    if settings["title_prettify"]:
        title = re.sub(r"(?<=[^.])\.$", "", title)
        title = title[0].upper() + title[1:] if title.partition(" ")[0].islower() else title
    if validate:
        _check_length("Title", len(title), settings["min_topic_title_length"], settings["max_topic_title_length"])
        statement = """
            SELECT 1 FROM topics WHERE lower(title) = lower(?) AND id IS NOT ? AND archetype <> ? AND deleted_at IS NULL
        """
        if not settings["allow_duplicate_topic_titles"] and request.forum.rows(statement, title, topic_id, MESSAGE):
            raise web.error(422, "Title has already been used")
    return title


def _find_tags(request):
    """Yield the row of each tag that exists, and the cleaned name of each that does not."""
    forum, dialect, given = request.forum, request.guardian.dialect, request.params.get("tags") or []
    for tag in filter(None, given.values() if isinstance(given, dict) else given):
        is_object = isinstance(tag, dict)
        if not (dialect.tag_objects if is_object else dialect.accepts_tag_names) or isinstance(given, str):
            raise web.invalid("tags")
        name = str(tag.get("name") or "" if is_object else tag)
        cleaned = re.sub(r"""[/?#\[\]@!$&'()*+,;=.%\\`^|{}"<>]""", "", "-".join(name.lower().split()))
        cleaned = cleaned[: request.guardian.settings["max_tag_length"]]
        row = is_object and forum.find("tags", id=tag.get("id"))
        if found := row or forum.find_by_name("tags", name) or forum.find_by_name("tags", cleaned) or cleaned:
            yield found


def clean_tags(request, category_id, present=()):
    """Return ids, and the names of new tags. `present` has the ids of the topic's tags so far."""
    guardian, found = request.guardian, list(_find_tags(request))
    ids = {tag["target_tag_id"] or tag["id"] for tag in found if not isinstance(tag, str)}
    # New tags from someone who may not create them are dropped without a word.
    may_create = guardian.is_staff or guardian.is_in("create_tag_allowed_groups")
    names = sorted({tag for tag in found if isinstance(tag, str) and may_create})
    ids |= set(present) & guardian.hidden_tags
    if ids.symmetric_difference(present) & guardian.tags_without(FULL):
        raise web.error(422, "One of these tags may only be used by certain groups.")
    check_tags_fit(request, ids - set(present), category_id)
    if len(ids) + len(names) > (most := guardian.settings["max_tags_per_topic"]):
        raise web.error(422, f"A topic may have at most {most} tags.")
    return [*sorted(ids), *names]


def check_tags_fit(request, tag_ids, category_id):
    limits = request.guardian.tag_categories
    if misfits := [request.forum.tag(pk)["name"] for pk in tag_ids if category_id not in limits.get(pk, [category_id])]:
        raise web.error(422, f"This category does not allow these tags: {', '.join(misfits)}")
