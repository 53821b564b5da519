"""Working out when a cron expression or an interval fires."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count

from cronsim import CronSim, CronSimError

_INTERVAL = re.compile(r"(?:every )?([0-9]{1,4})? ?(second|minute|hour|day|week)s?")
# A Monday. Intervals count from its start, so they do not shift when a workflow is published again.
_ORIGIN = datetime(2001, 1, 1)  # noqa: DTZ001


def read_interval(text: str) -> timedelta:
    match = _INTERVAL.fullmatch(" ".join(text.lower().split()))
    if not match or not int(match[1] or 1):
        raise ValueError("Write an interval as 15 minutes, 6 hours, 1 day or 2 weeks")
    return timedelta(**{f"{match[2]}s": int(match[1] or 1)})


def check_cron(expression: str) -> None:
    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(expression, _ORIGIN))
    except (CronSimError, StopIteration) as error:
        reason = str(error).lower() or "it never fires"
        raise ValueError(f"This is not a cron expression such as 0 9 * * mon: {reason}") from None


def times_after(moment: datetime, zone: tzinfo, cron: str | None, interval: str | None) -> Iterator[datetime]:
    """Yield the times after `moment` at which a schedule fires, in UTC and strictly increasing."""
    if cron:
        candidates: Iterator[datetime] = CronSim(cron, moment.astimezone(zone))
    else:
        step = read_interval(interval or "")
        origin = _ORIGIN.replace(tzinfo=zone)
        # Whole days keep the time of day when clocks change. Shorter intervals are elapsed time.
        origin = origin.astimezone(UTC) if step % timedelta(days=1) else origin
        candidates = (origin + step * number for number in count((moment - origin) // step - 1))
    for candidate in candidates:
        if candidate.astimezone(UTC) > moment:
            moment = candidate.astimezone(UTC)
            yield moment
