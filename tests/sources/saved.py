"""One small source of each kind, each with something private in it, and the ways to pack them."""

import io
import json
import tarfile
import zipfile

import py7zr

TIME = "2026-05-03T14:00:00Z"

_POST = {"type": "post", "created_at": TIME, "author": 1, "raw": "Café"}
RECORDS = [
    {"type": "forum", "format": 1, "name": "Saved", "login_required": False},
    {"type": "member", "id": 1, "username": "sam", "admin": False},
    {"type": "group", "id": 1, "name": "vips", "members": [1], "visibility": "members"},
    {"type": "category", "id": 1, "name": "VIP", "readers": [1], "writers": []},
    {"type": "tag", "id": 1, "name": "bug", "readers": [1], "synonyms": ["defect"]},
    {"type": "topic", "id": 1, "title": "Open", "created_at": TIME, "kind": "regular", "tags": [1]},
    {"type": "topic", "id": 2, "title": "Private", "created_at": TIME, "category": 1},
    _POST | {"id": 1, "topic": 1, "number": 1, "like_count": 2},
    _POST | {"id": 2, "topic": 1, "number": 2, "hidden": True},
    _POST | {"id": 3, "topic": 1, "number": 3, "whisper": True},
    _POST | {"id": 4, "topic": 2, "number": 1},
    {"type": "solution", "post": 1},
    {"type": "assignment", "topic": 1, "member": 1},
]
ARCHIVE = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)

_TABLES = {
    "site_settings (name, value)": ["title|Saved", "login_required|f", "shared_drafts_category|2"],
    "users (id, username, admin, staged)": ["1|sam|f|f"],
    "groups (id, name, visibility_level)": ["1|vips|2"],
    "group_users (group_id, user_id)": ["1|1"],
    "categories (id, name, parent_category_id, read_restricted)": [r"1|VIP|\N|t", r"2|Drafts|\N|f"],
    "category_groups (category_id, group_id, permission_type)": ["1|1|1"],
    "tags (id, name, target_tag_id)": [r"1|bug|\N", "2|defect|1"],
    "tag_group_memberships (tag_id, tag_group_id)": ["1|1"],
    "tag_group_permissions (tag_group_id, group_id, permission_type)": ["1|1|1"],
    "topic_tags (topic_id, tag_id)": ["1|1"],
    "topics (id, title, created_at, category_id, archetype)": [
        rf"1|Open|{TIME}|\N|regular",
        f"2|Private|{TIME}|1|regular",
        f"3|Draft|{TIME}|2|regular",
    ],
    "posts (id, topic_id, post_number, user_id, raw, created_at, score, post_type, hidden)": [
        f"{numbers}|1|Café|{TIME}|0.5|{kind}"
        for numbers, kind in {"1|1|1": "1|f", "2|1|2": "1|t", "3|1|3": "4|f", "4|2|1": "1|f", "5|3|1": "1|f"}.items()
    ],
    "discourse_solved_solved_topics (answer_post_id)": ["1"],
    "assignments (topic_id, assigned_to_id)": ["1|1"],
}
_BLOCKS = ("\n".join([f"COPY public.{table} FROM stdin;", *rows, "\\.\n"]) for table, rows in _TABLES.items())
SQL = f"-- PostgreSQL database dump\n{''.join(_BLOCKS)}-- PostgreSQL database dump complete\n".replace("|", "\t")

_ROWS = {
    "Posts": [
        'Id="1" PostTypeId="1" Title="Open" Body="x" Tags="|bug|" OwnerUserId="1" AcceptedAnswerId="2" Score="3"',
        f'Id="2" PostTypeId="2" ParentId="1" Body="&lt;p&gt;Café&lt;/p&gt;" DeletionDate="{TIME}"',
    ],
    "Users": ['Id="1" DisplayName="sam"'],
    "Votes": ['PostId="1" VoteTypeId="2"'],
    "PostHistory": ['Id="1" PostId="1" PostHistoryTypeId="2" Text="Café"'],
    "Tags": ['Id="1" TagName="bug"'],
}
DUMP = {
    f"{name}.xml": '<?xml version="1.0" encoding="utf-8"?>\n<rows>\n'
    + "".join(f'  <row {row} CreationDate="{TIME}" />\n' for row in rows)
    + "</rows>\n"
    for name, rows in _ROWS.items()
}


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def seven_zipped(files, method=None):
    filters = [{"id": method} if method else {"id": py7zr.FILTER_LZMA2, "preset": 1}]
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w", filters=filters) as packed:
        for name, content in files.items():
            packed.writestr(content, name)
    return buffer.getvalue()
