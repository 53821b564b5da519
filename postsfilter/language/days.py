"""Parsing a day. A longer period, such as a month, stands for its first day."""

import re
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

# The calendar module is not used, because its names follow the process's locale.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_WEEKDAY_NUMBERS = {spelling: number for number, name in enumerate(WEEKDAYS) for spelling in (name, name[:3])}
_MONTH_NUMBERS = {spelling: number for number, name in enumerate(MONTHS, 1) for spelling in (name, name[:3])}
_MONTH_NUMBERS["sept"] = 9
MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}
_PERIODS_AHEAD = {"last": -1, "previous": -1, "this": 0, "next": 1}

_YEAR = "(?P<year>[0-9]{4})"
_MONTH = "(?P<month>[0-9]{1,2})"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_SEPARATOR = "(?:[,.] ?|[ /-])"
# Formats in which year, month and day cannot be confused.
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}(?:(?P<mark>[-/.]){_MONTH}(?:(?P=mark){_DAY})?)?",
        rf"{_MONTH}[-/.]{_YEAR}",
        rf"{_YEAR}[年년](?: ?{_MONTH}[月월](?: ?{_DAY}[日일])?)?",
        rf"{_MONTH_NAME}(?:{_SEPARATOR}{_DAY})?(?:{_SEPARATOR}{_YEAR})?",
        rf"{_DAY}(?:{_SEPARATOR}| of ){_MONTH_NAME}(?:{_SEPARATOR}{_YEAR})?",
        rf"{_YEAR}{_SEPARATOR}{_MONTH_NAME}(?:{_SEPARATOR}{_DAY})?",
    )
]
_THREE_NUMBERS = re.compile(r"([0-9]{1,2})([-/.]|\. )([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")
_QUARTERS = [re.compile(f"q(?P<quarter>[1-4])[ /-]{_YEAR}"), re.compile(f"{_YEAR}[ -]?q(?P<quarter>[1-4])")]
_ISO_WEEK = re.compile(f"{_YEAR}-?w(?P<week>[0-9]{{2}})")
_AFTER_WEEKDAY = re.compile(rf"({'|'.join(_WEEKDAY_NUMBERS)})[,.]? (.+)")


class AmbiguousDay(Exception):
    def __init__(self, days: list[date]) -> None:
        self.days = days


def parse_day(spelling: str, today: date) -> date | None:
    """Parse lower-case, single-spaced text. Raises AmbiguousDay, or ValueError for a day that does not exist."""
    return _parse_relative(spelling, today) or _parse_period(spelling, today) or _parse_calendar_day(spelling, today)


def _parse_relative(spelling: str, today: date) -> date | None:
    if re.fullmatch("[0-9]{1,3}", spelling):
        return today - timedelta(days=int(spelling))
    if spelling in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD[spelling])
    name = spelling.removeprefix("last ")
    if name in _WEEKDAY_NUMBERS:
        latest = today if name == spelling else today - timedelta(days=1)
        return latest - timedelta(days=(latest.weekday() - _WEEKDAY_NUMBERS[name]) % 7)
    return None


def _parse_period(spelling: str, today: date) -> date | None:
    if match := _QUARTERS[0].fullmatch(spelling) or _QUARTERS[1].fullmatch(spelling):
        return date(int(match["year"]), 3 * int(match["quarter"]) - 2, 1)
    if match := _ISO_WEEK.fullmatch(spelling):
        return date.fromisocalendar(int(match["year"]), int(match["week"]), 1)
    direction, _, period = spelling.partition(" ")
    months = MONTHS_PER_PERIOD.get(period)
    if direction in _PERIODS_AHEAD and period == "week":
        return today + timedelta(weeks=_PERIODS_AHEAD[direction], days=-today.weekday())
    if direction in _PERIODS_AHEAD and months:
        return today + relativedelta(day=1, months=_PERIODS_AHEAD[direction] * months - (today.month - 1) % months)
    return None


def _parse_calendar_day(spelling: str, today: date) -> date | None:
    weekday = None
    if match := _AFTER_WEEKDAY.fullmatch(spelling):
        weekday, spelling = _WEEKDAY_NUMBERS[match[1]], match[2]
    days = _find_possible_days(spelling, today)
    if days and weekday is not None and not (days := [day for day in days if day.weekday() == weekday]):
        raise ValueError("it is another day of the week")
    if len(days) > 1:
        raise AmbiguousDay(days)
    return days[0] if days else None


def _find_possible_days(spelling: str, today: date) -> list[date]:
    if match := _THREE_NUMBERS.fullmatch(spelling):
        first, second, third = match[1], match[3], match[4]
        orders = [(third, first, second), (third, second, first)]
        if len(first) == len(third) == 2:
            orders.append((first, second, third))
        return _keep_valid_dates([(_full_year(year), int(month), int(day)) for year, month, day in orders])
    for pattern in _FORMATS:
        if match := pattern.fullmatch(spelling):
            parts = match.groupdict()
            month = _MONTH_NUMBERS.get(parts["month"]) or int(parts["month"] or 1)
            day = int(parts.get("day") or 1)
            if parts["year"]:
                return [date(int(parts["year"]), month, day)]
            # Without a year, take the most recent such day. Leap years can be eight apart.
            days = _keep_valid_dates([(today.year - back, month, day) for back in range(9)])
            return [max(candidate for candidate in days if candidate <= today)]
    return []


def _full_year(digits: str) -> int:
    """Expand a two-digit year as POSIX does."""
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)


def _keep_valid_dates(candidates: list[tuple[int, int, int]]) -> list[date]:
    days = set()
    for candidate in candidates:
        with suppress(ValueError):
            days.add(date(*candidate))
    if not days:
        raise ValueError("no such day")
    return sorted(days)
