"""A small Stack Exchange dump."""

from xml.sax.saxutils import quoteattr


def xml(*rows):
    lines = (
        "  <row " + " ".join(f"{name}={quoteattr(str(value))}" for name, value in row.items()) + " />" for row in rows
    )
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', "<rows>", *lines, "</rows>"])


def day(number):
    return f"2026-01-{number:02}T10:00:00.123"


CODE = '<p>Café</p><pre class="lang-py prettyprint-override"><code>x = 1\n</code></pre><script>evil()</script>'

FILES = {
    "Posts.xml": xml(
        {
            "Id": 3,
            "PostTypeId": 2,
            "ParentId": 1,
            "CreationDate": day(3),
            "Score": -2,
            "Body": CODE,
            "OwnerUserId": 8,
        },
        {"Id": 1, "PostTypeId": 1, "CreationDate": day(1), "Score": 4, "Title": "One", "Body": "<p>old</p>"}
        | {"ViewCount": 12}
        | {
            "Tags": "<c++><io>",
            "OwnerUserId": 5,
            "AcceptedAnswerId": 3,
            "ClosedDate": day(9),
            "LastEditDate": day(5),
        },
        {"Id": 4, "PostTypeId": 2, "ParentId": 1, "CreationDate": day(2), "Body": "<p>early</p>"},
        {
            "Id": 5,
            "PostTypeId": 1,
            "CreationDate": day(4),
            "Title": "Two",
            "Body": "b",
            "Tags": "|io|",
            "OwnerUserId": 6,
        },
        {
            "Id": 6,
            "PostTypeId": 2,
            "ParentId": 5,
            "CreationDate": day(5),
            "Body": "b",
            "DeletionDate": day(6),
        },
        {"Id": 7, "PostTypeId": 5, "CreationDate": day(1), "Body": "tag wiki"},
        {"Id": 8, "PostTypeId": 2, "ParentId": 99, "CreationDate": day(1), "Body": "orphan"},
    ),
    "Users.xml": xml({"Id": 6, "DisplayName": "jo  B"}, {"Id": 5, "DisplayName": "Jo B"}),
    "Votes.xml": xml(*({"PostId": post, "VoteTypeId": kind} for post, kind in [(3, 2), (3, 2), (3, 3), (99, 2)])),
    "PostHistory.xml": xml(
        {"Id": 2, "PostId": 1, "PostHistoryTypeId": 5, "CreationDate": day(5), "Text": "*latest*"},
        {"Id": 1, "PostId": 1, "PostHistoryTypeId": 2, "CreationDate": day(1), "Text": "first"},
        {"Id": 3, "PostId": 1, "PostHistoryTypeId": 4, "CreationDate": day(6), "Text": "a title"},
    ),
}


def folder(tmp_path, files=FILES, encoding="utf-8"):
    (tmp_path / "site").mkdir()
    for name, text in files.items():
        (tmp_path / "site" / name).write_text(text, encoding=encoding)
    return tmp_path / "site"
