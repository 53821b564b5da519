"""Valid inputs for each target to start from, and words for it to try."""

import gzip

from tests.fuzz.targets import FILE_BREAK
from tests.helpers import CASES
from tests.sources import saved


def _queries():
    return sorted({case["query"].encode(errors="replace") for case in CASES})


def _packed():
    sql, dump = saved.SQL.encode(), {"Posts.xml": saved.DUMP["Posts.xml"].encode()}
    return [
        gzip.compress(saved.ARCHIVE.encode()),
        saved.tarred({"uploads/" + "x" * 100: b"", "dump.sql.gz": gzip.compress(sql)}).rstrip(b"\0") + bytes(1024),
        saved.zipped(dump),
        saved.seven_zipped(dump),
    ]


SEEDS = {
    "query": _queries,
    "resolving": _queries,
    "archive": lambda: [saved.ARCHIVE.encode(), saved.ARCHIVE.encode("utf-16")],
    "discourse": lambda: [saved.SQL.encode()],
    "stackexchange": lambda: [FILE_BREAK.join(text.encode() for text in saved.DUMP.values())],
    "packed": _packed,
}

_NUMBERS = ["-1", "0", "1e999", "NaN", str(2**40), str(2**63), "9" * 30, "٣"]
_TIMES = ["0001-01-01T00:00+14", "9999-12-31T23:59-12", "Sun, 03 May 2026 14:00:00 +0200", "1777816800", "03/05/2026"]
_QUERY = [" OR ", " AND ", "NOT ", "-(", "=", "exclude_", "order:", "“", "”", '\\"', " days ago", "@today-", "..", "İ"]
_QUERY += ["\u00a0", "\u2028", "\u212a", "ſ", *_NUMBERS, *_TIMES]
WORDS = {
    "query": _QUERY,
    "resolving": _QUERY,
    "archive": ["\\u0000", "\\ud800", "null", "true", "[]", "{}", '"TYPE"', '"score":', "\ufeff", *_NUMBERS, *_TIMES],
    "discourse": ["\\N", "\\.", "\\000", "\\xff", "\t", "SET search_path = ", "INSERT INTO ", *_NUMBERS, *_TIMES],
    "stackexchange": ["&#0;", "&#xD83D;", "&#xDE00;", "<![CDATA[", "<!--", "&lt;pre&gt;", "cp1252", *_NUMBERS, *_TIMES],
    "packed": ["\x1f", "ustar", "PK\x03\x04", "dump.sql", "Posts.xml"],
}
