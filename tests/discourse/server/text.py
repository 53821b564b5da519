"""Times, slugs and HTML, in the forms that Discourse stores and sends."""

import html
import re
from datetime import UTC, datetime


class Time(str):
    """The value of a timestamp column, as pg_dump writes it."""


def to_time(moment):
    """Whole milliseconds, which is all that JSON shows, so that the API and a backup agree exactly."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    if moment is None:
        return None
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds").removesuffix(".000")


def iso(time):
    return time and f"{time[:10]}T{time[11:19]}.{time[20:23]:0<3}Z"


def slugify(text):
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")


def without_comments(raw):
    return re.sub("<!--.*?-->", "", raw, flags=re.DOTALL)


def cook(raw):
    """Only paragraphs are rendered, not the rest of Markdown."""
    paragraphs = without_comments(raw).split("\n\n")
    return "\n".join(f"<p>{html.escape(text.strip(), quote=False)}</p>" for text in paragraphs if text.strip())
