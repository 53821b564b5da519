"""Every spelling that can mean only one instant is read, and the others are refused with what they could mean."""

from datetime import datetime

import pytest

from postsfilter.language import BadValue
from tests.language.dates import read_date

pytestmark = pytest.mark.no_database

# Now is Tuesday, 31 March 2026.
SPELLINGS = {
    "2025-12-25T00:00Z": [
        *("12/25/2025", "25/12/2025", "25.12.2025", "12-25-25", "2025.12.25", "2025年12月25日", "２０２５－１２－２５"),
        *("December 25, 2025", "Dec. 25th 2025", "25 dec 2025", "25th of December, 2025", "25-Dec-2025", "2025 Dec 25"),
        *("Thursday, December 25, 2025", "Dec 25", "25 December", "Dec 25,2025", "25. 12. 2025"),
    ],
    "2026-05-05T00:00Z": ["5/5/2026"],
    "1999-12-25T00:00Z": ["12/25/99"],
    "2026-04-03T00:00Z": ["Fri 03/04/2026"],
    "2024-02-29T00:00Z": ["feb 29"],
    "2025-09-01T00:00Z": ["Sept 2025", "September, 2025", "09/2025", "2025년 9월"],
    "2026-05-03T14:30Z": [
        *("May 3, 2026 at 2:30 PM", "2026/05/03 14:30", "2026-05-03 14:30 UTC", "2026-05-03 9:30-05:00"),
        *("Sun, 03 May 2026 16:30:00 +0200", "3 May 2026, 8pm GMT+5:30"),
        *("20260503T143000Z", "Sun May  3 14:30:00 UTC 2026", "Sun May 3 16:30:00 2026 +0200"),
    ],
    "2026-03-30T00:00Z": ["this week", "last monday", "yesterday 12am", "2026-W14"],
    "2026-03-24T00:00Z": ["last tuesday"],
    "2026-03-23T00:00Z": ["last week"],
    "2026-03-01T00:00Z": ["this month"],
    "2026-02-01T00:00Z": ["last month", "previous month"],
    "2026-01-01T00:00Z": ["this quarter", "this year", "Q1 2026", "2026-Q1"],
    "2025-10-01T00:00Z": ["Last Quarter", "q4 2025"],
    "2025-01-01T00:00Z": ["last year"],
    "2026-04-01T00:00Z": ["tomorrow", "next month", "next quarter"],
    "2026-03-31T01:30Z": ["now"],
    "2026-03-24T01:30Z": ["a week ago", "last 7 days", "past 7 days"],
    "2025-12-31T01:30Z": ["1 quarter ago"],
}


@pytest.mark.parametrize(("text", "instant"), [(text, key) for key, texts in SPELLINGS.items() for text in texts])
def test_spellings(text, instant):
    assert read_date(text) == datetime.fromisoformat(instant)


def test_periods_and_clocks_are_those_of_the_time_zone():
    assert read_date("this quarter", "2026-04-01T01:00Z", "America/New_York") == read_date("2026-01-01T05:00Z")
    assert read_date("May 3, 2026 2pm", zone="Europe/Paris") == read_date("2026-05-03T12:00Z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("03/04/2026", "ambiguous. Write the year first: 2026-03-04 or 2026-04-03."),
        ("03/04/2026 14:00", "ambiguous"),
        ("25/12/24", "2024-12-25 or 2025-12-24"),
        ("13/13/2026", "calendar"),
        ("February 30", "calendar"),
        ("Monday, May 3, 2026", "calendar"),
        ("May 3, 2026 13pm", "calendar"),
        ("May 3, 2026 2pm EST", "not a date"),
        ("2026-05-03 14.30", "not a date"),
        ("3 May 26", "not a date"),
        ("5 14:00", "not a date"),
        ("May 2026 14:00 x", "not a date"),
        ("last summer", "not a date"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(BadValue, match=message):
        read_date(text)
