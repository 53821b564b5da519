"""Reading a date at a fixed time."""

from datetime import datetime
from zoneinfo import ZoneInfo

from postsfilter.language.dates import parse_date


def read_date(text, now="2026-03-31T01:30Z", zone="UTC"):
    return parse_date(text, datetime.fromisoformat(now), ZoneInfo(zone))
