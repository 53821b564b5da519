"""Every spelling of a date, read as one instant."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from postsfilter.language.names import nearest
from postsfilter.language.problems import BadValue, quote

# Not from the calendar module, whose names follow the process's locale.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_UNITS = {"min": "minute", "h": "hour", "d": "day", "w": "week", "m": "month"}
_PERIOD = re.compile(r"([0-9]{4})(?:([-/])([0-9]{1,2})(?:\2([0-9]{1,2}))?)?")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[t ][0-9][0-9:.,+z -]*")
_AGO = re.compile(r"([0-9]+) (minute|hour|day|week|month|year)s? ago")
_ARITHMETIC = re.compile(r"@(now|today)(?:([+-][0-9]+)(min|h|d|w|m))?")
AMBIGUOUS = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2,4}(?:[ ,Tt].*)?")
# fromisoformat alone reads 14.30 as just after 14:00, and 1701011230123 as a day in 1701.
_ISO = re.compile(
    r"(\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?))"
    r"(?:([T ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?) ?(Z|[+-]\d\d(?::?\d\d){0,2})?)?",
    re.ASCII,
)


def parse_date(text: str, now: datetime, zone: tzinfo) -> datetime:
    """The instant that `text` means, in UTC."""
    spelling = " ".join(text.lower().split())
    if AMBIGUOUS.fullmatch(spelling):
        raise BadValue(f"In {quote(text)}, day and month are ambiguous. Write the year first: YYYY-MM-DD.")
    try:
        moment = _absolute(spelling, zone) or _relative(spelling, now.astimezone(zone))
        if moment:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadValue(f"{quote(text)} is not a date on the calendar.") from None
    raise BadValue(
        f"{quote(text)} is not a date. Write it as 2026-05-03, yesterday, 7 days ago or @today-7d.",
        suggestion=nearest(spelling, ("today", "yesterday", "@now", "@today", *WEEKDAYS, *MONTHS)),
    )


def parse_iso(text: str, zone: tzinfo) -> datetime:
    """ISO 8601 in capitals, in `zone` where it names none. Raises ValueError."""
    match = _ISO.fullmatch(text)
    if not match:
        raise ValueError("not ISO 8601")
    moment = datetime.fromisoformat("".join(match.groups("")))
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _absolute(spelling: str, zone: tzinfo) -> datetime | None:
    if match := _PERIOD.fullmatch(spelling):
        return datetime(int(match[1]), int(match[3] or 1), int(match[4] or 1), tzinfo=zone)
    return parse_iso(spelling.upper(), zone) if _TIMESTAMP.fullmatch(spelling) else None


def _relative(spelling: str, now: datetime) -> datetime | None:
    if match := _AGO.fullmatch(spelling):
        return _shift(now, -int(match[1]), match[2])
    if match := _ARITHMETIC.fullmatch(spelling):
        start = now if match[1] == "now" else datetime.combine(now.date(), time.min, now.tzinfo)
        return _shift(start, int(match[2]), _UNITS[match[3]]) if match[2] else start
    day = _named_day(spelling, now.date())
    return datetime.combine(day, time.min, now.tzinfo) if day else None


def _named_day(spelling: str, today: date) -> date | None:
    if re.fullmatch("[0-9]{1,3}", spelling):
        return today - timedelta(days=int(spelling))
    if spelling in ("today", "yesterday"):
        return today - timedelta(days=spelling == "yesterday")
    for weekday, name in enumerate(WEEKDAYS):
        if spelling in (name, name[:3]):
            return today - timedelta(days=(today.weekday() - weekday) % 7)
    for month, name in enumerate(MONTHS, start=1):
        if spelling in (name, name[:3]):
            return date(today.year - (month > today.month), month, 1)
    return None


def _shift(moment: datetime, amount: int, unit: str) -> datetime:
    """Minutes and hours are elapsed time. Longer units keep the time of day when clocks change."""
    if unit in ("minute", "hour") or not amount:
        return moment.astimezone(UTC) + timedelta(minutes=amount * (60 if unit == "hour" else 1))
    if unit in ("day", "week"):
        return moment + timedelta(days=amount * (7 if unit == "week" else 1))
    return moment + relativedelta(months=amount * (12 if unit == "year" else 1))
