"""Converts a dump's rows to records."""

import re
from collections import Counter, defaultdict
from datetime import datetime

from django.utils import timezone

from postsfilter.content import markup
from postsfilter.language.names import fold
from postsfilter.sources import records
from postsfilter.sources.errors import SourceError
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.stackexchange.authors import Authors, derived_id
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Row, Tables

COLUMNS = {
    "posts": (
        *("Id", "PostTypeId", "ParentId", "CreationDate", "LastEditDate", "ClosedDate", "DeletionDate"),
        *("Score", "ViewCount", "Title", "Body", "Tags", "OwnerUserId", "OwnerDisplayName"),
    ),
    "users": ("Id", "DisplayName"),
    "posthistory": ("Text",),
    "tags": ("Id", "TagName"),
    "votes": (),
    "comments": (),
}

# These columns are used while a file is parsed, and are not kept in `Tables`.
UNSTORED_COLUMNS = ("Id", "PostId", "CreationDate", "VoteTypeId", "PostHistoryTypeId")

_QUESTION, _ANSWER = 1, 2
_UP_VOTE = 2
_BODY_REVISIONS = (2, 5, 8)
# A question and an answer that recent dumps hold, and that were never on the site.
_FABRICATED = (1_000_000_001, 1_000_000_010)


class Converter:
    """Accepts the dump's files in any order. Texts wait on disk, and memory holds only numbers about each post."""

    def __init__(self, tables: Tables, staging: Staging) -> None:
        self.tables, self.staging, self.summary = tables, staging, staging.summary
        self.up_votes: Counter[int] = Counter()
        self.questions: set[int] = set()
        self.answers: dict[int, list[tuple[datetime, int]]] = defaultdict(list)
        self.authors = Authors()
        # The latest revision of each post's Markdown: its time, its id, and its row id in `tables`.
        self.revisions: dict[int, tuple[datetime, int, int]] = {}
        self.tag_ids: dict[str, int] = {}

    def add_row(self, table: str, row: Row) -> None:
        if table == "posthistory":
            self._add_revision(row)
            return
        if table == "posts" and row.integer("Id") in _FABRICATED:
            self._leave_out_fabricated(row)
            return
        if table == "posts":
            self._add_post(row)
        elif table == "comments":
            self.summary.note("comments, left out")
        elif table == "votes" and row.integer("VoteTypeId") == _UP_VOTE:
            self.up_votes[row.integer("PostId") or 0] += 1
            self.staging.advance_as_of(row.time("CreationDate"))
        if self.tables.columns[table]:
            self.tables.add(table, row.values, row.line)

    def stage(self, name: str) -> None:
        self.staging.forum = records.ForumRecord(format=records.FORMAT, name=name)
        self.authors.stage(self.tables, self.staging)
        for row in self.tables.rows("tags"):
            if tag_name := row.text("TagName"):
                self._get_or_stage_tag(tag_name, row, row.id("Id"))
        numbers = dict.fromkeys(self.questions, 1)
        for answers in self.answers.values():
            numbers |= {post_id: number for number, (_, post_id) in enumerate(sorted(answers), start=2)}
        with progress_bar("Converting", len(numbers), " posts") as bar:
            for row in self.tables.rows("posts"):
                if row.integer("PostTypeId") in (_QUESTION, _ANSWER) and row.id("Id") in numbers:
                    self._stage_post(row, numbers[row.id("Id")])
                    bar.update()
        absent = sum(votes for post_id, votes in self.up_votes.items() if post_id not in numbers)
        self.summary.note("up-votes on an absent post", absent)

    def _add_post(self, row: Row) -> None:
        post_type, parent = row.id("PostTypeId"), row.integer("ParentId")
        if post_type == _QUESTION:
            self.questions.add(row.id("Id"))
        elif post_type == _ANSWER and parent is not None:
            self.answers[parent].append((_created_at(row), row.id("Id")))
        else:
            self.summary.note("posts that are neither question nor answer, left out")
            return
        self.authors.collect(row)

    def _leave_out_fabricated(self, row: Row) -> None:
        self.summary.note("fabricated posts, left out")
        # An earlier import that kept these posts took its date from them. The same dump must not look older now.
        if (moment := row.time("CreationDate")) and moment <= timezone.now():
            self.staging.captured_at = max(moment, self.staging.captured_at or moment)

    def _add_revision(self, row: Row) -> None:
        if row.integer("PostHistoryTypeId") in _BODY_REVISIONS and row.text("Text"):
            post_id, rank = row.id("PostId"), (_created_at(row), row.integer("Id") or 0)
            if post_id not in self.revisions or rank >= self.revisions[post_id][:2]:
                self.revisions[post_id] = (*rank, self.tables.add("posthistory", row.values, row.line))

    def _get_or_stage_tag(self, name: str, row: Row, listed_id: int | None = None) -> int:
        key = fold(name)
        if key not in self.tag_ids:
            self.tag_ids[key] = derived_id(key) if listed_id is None else listed_id
            self.staging.add(records.TagRecord, {"id": self.tag_ids[key], "name": name}, row.file, row.line)
        return self.tag_ids[key]

    def _stage_post(self, row: Row, number: int) -> None:
        post_id, score, body = row.id("Id"), row.integer("Score") or 0, row.text("Body") or ""
        common = {
            "id": post_id,
            "created_at": _created_at(row),
            "author": self.authors.get_id(row),
            "deleted": row.time("DeletionDate") is not None,
        }
        if common["author"] is None:
            self.summary.note("posts with no author")
        self.staging.advance_as_of(row.time("DeletionDate"))
        self.staging.advance_as_of(row.time("ClosedDate"))
        if number == 1:
            tag_names = re.findall(r"[^<>|\s]+", row.text("Tags") or "")
            topic = {
                "title": row.text("Title") or "",
                "closed": row.time("ClosedDate") is not None,
                "view_count": row.count("ViewCount"),
                "tags": [self._get_or_stage_tag(name, row) for name in tag_names],
            }
            self.staging.add(records.TopicRecord, common | topic, row.file, row.line)
        revision = self.revisions.get(post_id)
        post = {
            "topic": post_id if number == 1 else row.id("ParentId"),
            "number": number,
            "reply_to": None if number == 1 else 1,
            "raw": self.tables.get("posthistory", revision[2]).text("Text") if revision else markup.to_markdown(body),
            "cooked": body or None,
            "updated_at": row.time("LastEditDate"),
            "like_count": self.up_votes[post_id] if "votes" in self.tables else max(score, 0),
            "score": score,
        }
        self.staging.add(records.PostRecord, common | post, row.file, row.line)


def _created_at(row: Row) -> datetime:
    moment = row.time("CreationDate")
    if moment is None:
        raise SourceError.at(row.file, row.line, "the row has no CreationDate.")
    return moment
