"""A generated forum about an imaginary notes app. It is the same every time, and ends today."""

import random
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from postsfilter.extensions.summary import Summary
from postsfilter.sources import records
from postsfilter.sources.demo import texts
from postsfilter.sources.importing import run_import
from postsfilter.sources.loader import ImportOptions
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

_SOURCE = "the demo generator"
_TOPICS = 420
_DAYS = 365
_JOINED_DAYS_AGO = (200, 150, 110, 80, 55, 40, 26, 18, 11, 5)

_STAFF, _HELPERS, _CUSTOMERS = 1, 2, 3
_STAFF_IDS, _HELPER_IDS = (1, 2, 3), (2, 3, 4, 5, 6)
_GROUPS: list[dict[str, Any]] = [
    {"id": _STAFF, "name": "staff", "members": list(_STAFF_IDS), "whispers": True},
    {"id": _HELPERS, "name": "helpers", "members": list(_HELPER_IDS)},
    {"id": _CUSTOMERS, "name": "customers", "members": list(range(7, 20)), "visibility": "logged_in"},
]
_BILLING_CATEGORY = 3
_PRIVATE_CATEGORIES = (3, 6)
_CATEGORIES: list[dict[str, Any]] = [
    {"id": 1, "name": "Support", "slug": "support"},
    {"id": 2, "name": "Bugs", "slug": "bugs", "parent": 1},
    {"id": 3, "name": "Billing", "slug": "billing", "parent": 1, "readers": [_STAFF, _CUSTOMERS]},
    {"id": 4, "name": "Feature ideas", "slug": "ideas"},
    {"id": 5, "name": "Announcements", "slug": "announcements", "writers": [_STAFF]},
    {"id": 6, "name": "Staff", "slug": "staff", "readers": [_STAFF]},
]


def load_demo() -> Summary:
    """Fill an empty database, or renew a demo that nobody has written in."""
    return run_import(lambda staging: _Generator(staging).run(), ImportOptions(only_if_empty=True))


class _Generator:
    def __init__(self, staging: Staging) -> None:
        self.staging = staging
        self.random = random.Random(2026)
        self.now = timezone.now().replace(microsecond=0)
        self.tag_ids = {name: number for number, name in enumerate(texts.TAGS, start=1)}
        self.post_id = 0

    def run(self) -> None:
        self.staging.summary.source = _SOURCE
        self.staging.forum = records.ForumRecord(format=records.FORMAT, name="the demo forum", demo=True)
        for number, username in enumerate(texts.USERNAMES, start=1):
            trust_level = 4 if number in _STAFF_IDS else 3 if number in _HELPER_IDS else number % 3
            flags = {"admin": number == 1, "moderator": number in (2, 3)}
            self._add(records.MemberRecord, id=number, username=username, trust_level=trust_level, **flags)
        for group in _GROUPS:
            self._add(records.GroupRecord, **group)
        for category in _CATEGORIES:
            self._add(records.CategoryRecord, **category)
        for name, tag_id in self.tag_ids.items():
            self._add(records.TagRecord, id=tag_id, name=name, readers=[_STAFF] if name == "escalated" else None)
        # The forum grows busier over its year.
        ages = sorted((_DAYS * self.random.random() ** 1.5 for _ in range(_TOPICS - 1)), reverse=True)
        with closing(Tables("demo", {"threads": ()})) as tables:
            tables.declare("threads", _SOURCE)
            for topic_id, age in enumerate([*ages, 0], start=1):
                started = self.now - timedelta(seconds=int(age * 86_400))
                tables.add("threads", self._add_thread(topic_id, started), topic_id)
            tables.stage_plugin_records(self.staging, _SOURCE)

    def _add_thread(self, topic_id: int, started: datetime) -> dict[str, str | None]:
        """Stage a topic with its posts. Return its row of `threads`, from which plugins make their records."""
        chance = self.random.random
        kind = self.random.choices(texts.TOPIC_KINDS, [kind.weight for kind in texts.TOPIC_KINDS])[0]
        placeholders = texts.choose_placeholders(self.random)
        # The last few members join one by one, so that there are newcomers.
        last_member = len(texts.USERNAMES) - sum((self.now - started).days > days for days in _JOINED_DAYS_AGO)
        askers = range(7, 20 if kind.category == _BILLING_CATEGORY else last_member + 1)
        author = self.random.choice(_STAFF_IDS if kind.by_staff else askers)
        helper = self.random.choice(_STAFF_IDS[1:] if kind.category in _PRIVATE_CATEGORIES else _HELPER_IDS)
        title, opening = (text.format(**placeholders) for text in self.random.choice(kind.openings))
        messages = [(author, opening)]
        for _ in range(self.random.choice((0, 0, 1, 1, 2, 3, 4))):
            others = _STAFF_IDS if kind.category in _PRIVATE_CATEGORIES else range(4, last_member + 1)
            text = self.random.choice(kind.comments).format(**placeholders)
            commenter = self.random.choice(others)
            if all(text != earlier for _, earlier in messages):
                messages.append((commenter, text))
        answer_number = len(messages) + 1 if kind.answers and chance() < 0.6 else None
        if answer_number:
            messages.append((helper, self.random.choice(kind.answers).format(**placeholders)))
            thanks = self.random.choice(texts.THANKS)
            if chance() < 0.6:
                messages.append((author, thanks))
        urgent = "bug" in kind.tags and chance() < 0.25
        whispers = [(2, texts.WHISPER)] if urgent else []
        answer_id, moment = None, started
        for number, (poster, raw) in enumerate(messages + whispers, start=1):
            if moment > self.now:
                break
            self._add_post(topic_id, number, poster, raw, moment, whisper=number > len(messages))
            answer_id = self.post_id if number == answer_number else answer_id
            moment += timedelta(minutes=self.random.randint(10, 1_500))
        tags = [*kind.tags, placeholders["tag"], *(["urgent", "escalated"] if urgent else [])]
        closed = answer_id is not None and chance() < 0.5
        self._add(
            records.TopicRecord,
            id=topic_id,
            title=title[0].upper() + title[1:],
            created_at=started,
            category=kind.category,
            author=author,
            closed=closed,
            close_reason="completed" if closed else None,
            view_count=(topic_id * 37 % 50 + 5) * len(messages) + (self.now - started).days,
            tags=[self.tag_ids[name] for name in tags],
        )
        return {
            "topic": str(topic_id),
            "helpful_post": str(answer_id) if answer_id else None,
            "responder": str(helper) if urgent and not closed else None,
        }

    def _add_post(self, topic_id: int, number: int, author: int, raw: str, moment: datetime, whisper: bool) -> None:
        self.post_id += 1
        likes = 0 if whisper else min(int(self.random.paretovariate(1.1)) - 1, 40)
        self._add(
            records.PostRecord,
            id=self.post_id,
            topic=topic_id,
            number=number,
            author=author,
            raw=raw[0].upper() + raw[1:],
            created_at=moment,
            like_count=likes,
            whisper=whisper,
            reply_to=1 if number > 1 else None,
        )

    def _add(self, record_class: type, **fields: Any) -> None:
        self.staging.add(record_class, fields, _SOURCE)
