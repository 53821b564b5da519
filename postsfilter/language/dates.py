"""Parsing dates and times, in all the ways that people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from dateutil.relativedelta import relativedelta

from postsfilter.language.days import MONTHS, MONTHS_PER_PERIOD, WEEKDAYS, AmbiguousDay, parse_day
from postsfilter.language.names import closest_match
from postsfilter.language.problems import BadValue, quote

_UNITS = {"min": "minute", "h": "hour", "d": "day", "w": "week", "m": "month"}
_TIMESTAMP = re.compile(r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[t ]|[0-9]{8}t)[0-9][0-9:.,+z -]*")
_UNIT = r"(?P<unit>minute|hour|day|week|month|quarter|year)s?"
_AGO = re.compile(rf"(?P<count>[0-9]+|an?) {_UNIT} ago")
_LAST_N_UNITS = re.compile(rf"(?:last|past) (?P<count>[0-9]+) {_UNIT}")
# The format that `date` and `git` print: Sun May 3 14:00:00 UTC 2026.
_YEAR_AFTER_CLOCK = re.compile(r"( [0-9:]{8}(?: utc| gmt)?)( [0-9]{4})\b")
_DAY_AND_CLOCK = re.compile(
    # A bare number before a time of day is not a day.
    r"(?![0-9]+,? [0-9])(?P<day>.{1,60}?),? (?:at )?"
    r"(?P<hour>[0-9]{1,2})(?=:| ?[ap])(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?)?"
    r"(?: ?(?P<meridiem>[ap])\.?m\.?)?"
    r"(?P<zone> ?(?:z|utc|gmt)| ?(?:utc|gmt)?(?P<sign>[+-])(?P<hours>[0-9]{1,2})(?::?(?P<minutes>[0-5][0-9]))?)?"
)
_ARITHMETIC = re.compile(r"@(now|today)(?:([+-][0-9]+)(min|h|d|w|m))?")
_AMBIGUOUS = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2,4}(?:[ ,Tt].*)?")
# Stricter than fromisoformat, which reads 14.30 as just after 14:00, and 1701011230123 as a day in 1701.
_ISO = re.compile(
    r"(\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?))"
    r"(?:([T ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?) ?(Z|[+-]\d\d(?::?\d\d){0,2})?)?",
    re.ASCII,
)
_SUGGESTIONS = (
    *("today", "yesterday", "@now", "@today", *WEEKDAYS, *MONTHS),
    *(f"{which} {period}" for which in ("this", "last") for period in ("week", "month", "quarter", "year")),
)


def parse_date(text: str, now: datetime, zone: tzinfo) -> datetime:
    """Return the instant that a date in a query means, in UTC. Raises BadValue."""
    spelling = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    try:
        local_now = now.astimezone(zone)
        moment = _parse_iso(spelling.upper(), zone) if _TIMESTAMP.fullmatch(spelling) else None
        moment = moment or _parse_relative(spelling, local_now) or _parse_day_and_time(spelling, local_now)
        if moment:
            return moment.astimezone(UTC)
    except AmbiguousDay as error:
        choices = " or ".join(day.isoformat() for day in error.days)
        raise BadValue(f"In {quote(text)}, day and month are ambiguous. Write the year first: {choices}.") from None
    except (ValueError, OverflowError):
        raise BadValue(f"{quote(text)} is not a date on the calendar.") from None
    raise BadValue(
        f"{quote(text)} is not a date. Write it as 2026-05-03, May 3 2026, yesterday, last month or 7 days ago.",
        suggestion=closest_match(spelling, _SUGGESTIONS),
    )


def _parse_iso(text: str, zone: tzinfo) -> datetime | None:
    """Parse upper-case ISO 8601, in `zone` unless the text has an offset. Raises ValueError for an impossible date."""
    match = _ISO.fullmatch(text)
    if not match:
        return None
    moment = datetime.fromisoformat("".join(match.groups("")))
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _parse_relative(spelling: str, now: datetime) -> datetime | None:
    if match := _AGO.fullmatch(spelling) or _LAST_N_UNITS.fullmatch(spelling):
        return _shift(now, -1 if match["count"].isalpha() else -int(match["count"]), match["unit"])
    if match := _ARITHMETIC.fullmatch(spelling):
        start = now if match[1] == "now" else datetime.combine(now.date(), time.min, now.tzinfo)
        return _shift(start, int(match[2]), _UNITS[match[3]]) if match[2] else start
    return now if spelling == "now" else None


def _parse_day_and_time(spelling: str, now: datetime) -> datetime | None:
    match = _DAY_AND_CLOCK.fullmatch(_YEAR_AFTER_CLOCK.sub(r"\2\1", spelling))
    day = parse_day(match["day"] if match else spelling, now.date())
    if day is None:
        return None
    return datetime.combine(day, _parse_clock(match, now.tzinfo) if match else time(tzinfo=now.tzinfo))


def _parse_clock(match: re.Match[str], zone: tzinfo | None) -> time:
    hour = int(match["hour"])
    if match["meridiem"]:
        if not 1 <= hour <= 12:
            raise ValueError("not on a twelve-hour clock")
        hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
    if match["zone"]:
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), tzinfo=zone)


def _shift(moment: datetime, amount: int, unit: str) -> datetime:
    """Minutes and hours are elapsed time. Longer units keep the time of day when clocks change."""
    if unit in ("minute", "hour") or not amount:
        return moment.astimezone(UTC) + timedelta(minutes=amount * (60 if unit == "hour" else 1))
    if unit in ("day", "week"):
        return moment + timedelta(days=amount * (7 if unit == "week" else 1))
    return moment + relativedelta(months=amount * MONTHS_PER_PERIOD[unit])


def parse_time(text: str, zone: tzinfo = UTC) -> datetime:
    """Parse an ISO 8601 time, in `zone` unless the text has its own, and return it in UTC. Raises ValueError."""
    spelling = text.strip().upper()
    if spelling.endswith((" UTC", " GMT")):
        spelling, zone = spelling[:-4], UTC
    with suppress(ValueError, OverflowError):
        moment = _parse_iso(spelling, zone)
        # Times in the years 1 and 9999 cannot be shown in every time zone.
        if moment and 1 < moment.astimezone(UTC).year < 9999:
            return moment.astimezone(UTC)
    if _AMBIGUOUS.fullmatch(spelling):
        raise ValueError(f"{quote(text)} is ambiguous in day and month. Write the year first: YYYY-MM-DD")
    raise ValueError(f"{quote(text)} is not an ISO 8601 time, such as 2026-05-03T14:00:00Z")
