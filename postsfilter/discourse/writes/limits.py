"""Checking a text against the forum's own limits, without sending it."""

import re
from collections.abc import Collection

from postsfilter.discourse.writes.posts import with_marker
from postsfilter.discourse.writes.writer import Writer
from postsfilter.errors import InvalidInput


def check_limits(
    writer: Writer,
    *,
    title: str | None = None,
    raw: str | None = None,
    is_first_post: bool = False,
    key: str = "",
    tags: Collection[str] = (),
) -> bool:
    """Raise InvalidInput if a limit is passed, and return whether the limits are known. `key` is a new post's."""
    settings = writer.get_public("/site/settings.json")

    def check(subject: str, length: int, unit: str, setting: str) -> None:
        limit, is_minimum = settings.get(setting), setting.startswith("min_")
        if isinstance(limit, int) and (length < limit if is_minimum else length > limit):
            rule = "needs at least" if is_minimum else "allows at most"
            raise InvalidInput(f"{subject} has {length:,} {unit}, and Discourse {rule} {limit:,} ({setting}).")

    if title is not None:
        for setting in ("min_topic_title_length", "max_topic_title_length"):
            check("The title", len(" ".join(title.split())), "characters", setting)
    if raw is not None:
        # Comments, and so the marker, count only towards the maximum.
        visible = re.sub(r"<!--.*?(?:-->|\Z)", "", raw, flags=re.DOTALL).strip()
        check("The text", len(visible), "characters", "min_first_post_length" if is_first_post else "min_post_length")
        subject, whole = ("With its marker, the text", with_marker(raw, key)) if key else ("The text", raw.rstrip())
        check(subject, len(whole), "characters", "max_post_length")
    check("The topic", len(tags), "tags", "max_tags_per_topic")
    return "max_post_length" in settings
