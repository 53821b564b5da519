from datetime import datetime

import pytest

from postsfilter.language import BadValue
from tests.language.dates import read_date

pytestmark = pytest.mark.no_database


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026", "2026-01-01T00:00Z"),
        ("2026-05", "2026-05-01T00:00Z"),
        ("2026-5-3", "2026-05-03T00:00Z"),
        ("2026/05/03", "2026-05-03T00:00Z"),
        ("2026-05-03t10:00z", "2026-05-03T10:00Z"),
        ("2026-05-03 10:00:30.5+02:00", "2026-05-03T08:00:30.5Z"),
        ("0", "2026-03-31T00:00Z"),
        ("7", "2026-03-24T00:00Z"),
        ("Yesterday", "2026-03-30T00:00Z"),
        ("tuesday", "2026-03-31T00:00Z"),
        ("wednesday", "2026-03-25T00:00Z"),
        ("mar", "2026-03-01T00:00Z"),
        ("april", "2025-04-01T00:00Z"),
        ("90 minutes ago", "2026-03-31T00:00Z"),
        ("1 month ago", "2026-02-28T01:30Z"),
        ("2 years ago", "2024-03-31T01:30Z"),
        ("@now", "2026-03-31T01:30Z"),
        ("@now-30min", "2026-03-31T01:00Z"),
        ("@today+1m", "2026-04-30T00:00Z"),
        ("@today-2w", "2026-03-17T00:00Z"),
    ],
)
def test_spellings(text, expected):
    assert read_date(text) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("text", "now", "zone", "expected"),
    [
        ("today", "2026-03-31T01:30Z", "America/New_York", "2026-03-30T04:00Z"),
        ("2026-05-03T10:00", "2026-03-31T01:30Z", "Asia/Tokyo", "2026-05-03T01:00Z"),
        # Clocks went forward that night: a day keeps the time of day, and hours are elapsed time.
        ("1 day ago", "2026-03-29T10:00Z", "Europe/Paris", "2026-03-28T11:00Z"),
        ("24 hours ago", "2026-03-29T10:00Z", "Europe/Paris", "2026-03-28T10:00Z"),
        # This day has no midnight.
        ("2026-09-06", "2026-10-01T00:00Z", "America/Santiago", "2026-09-06T04:00Z"),
        # This hour happens twice.
        ("@now", "2026-10-25T01:30Z", "Europe/Paris", "2026-10-25T01:30Z"),
    ],
)
def test_time_zones(text, now, zone, expected):
    assert read_date(text, now, zone) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("03/04/2026", "day and month are ambiguous"),
        ("3.4.26", "day and month are ambiguous"),
        ("2026-02-30", "calendar"),
        ("0000", "calendar"),
        ("99999 years ago", "calendar"),
        ("@now+" + "9" * 5000 + "d", "calendar"),
        ("20260503", "not a date"),
        ("٢٠٢٦", "not a date"),
        ("@today-7", "not a date"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(text, message):
    with pytest.raises(BadValue, match=message):
        read_date(text)
