"""A seeded, skewed forum of any size, written as an archive.

Categories, tags and keywords called `dormant` were common in the first three of its eight years, and then unused.
Those called `recent` began in the last two.
"""

import random
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import msgspec

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
READER = "member1000"
CATEGORIES, TAGS, WORDS = 40, 500, 30_000

_DAY = 86_400
_SPAN = 8 * 365 * _DAY
_START = NOW - timedelta(seconds=_SPAN)
_STAFF_GROUP, _REGULARS_GROUP = 1, 2

# The share of topics or posts that have each name, while it is in use.
_CATEGORY_SHARES = {"big": 0.25, "dormant": 0.2, "recent": 0.1, "rare": 0.001}
_TAG_SHARES = {"common": 0.15, "dormant": 0.12, "recent": 0.05, "rare": 0.0005}
_KEYWORD_SHARES = {"common": 0.25, "dormant": 0.1, "recent": 0.04, "middling": 0.01, "rare": 0.0001}

Record = dict[str, Any]


def category_names() -> list[str]:
    return [*_CATEGORY_SHARES, *(f"category{number}" for number in range(len(_CATEGORY_SHARES) + 1, CATEGORIES + 1))]


def tag_names() -> list[str]:
    return [*_TAG_SHARES, *(f"tag{number}" for number in range(len(_TAG_SHARES) + 1, TAGS + 1))]


def vocabulary() -> list[str]:
    """Made-up words, the most frequent first."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    short = ["".join(parts) for parts in product(syllables, repeat=2)]
    long = random.Random(0).sample(list(product(syllables, repeat=3)), WORDS - 200)
    return short[:: len(short) // 200][:200] + ["".join(parts) for parts in long]


def member_count(posts: int) -> int:
    return max(posts * 3 // 100, 1_000)


def _zipf(count: int, shift: float) -> list[float]:
    return list(accumulate(1 / (rank + shift) for rank in range(count)))


class _Forum:
    def __init__(self, posts: int, seed: int) -> None:
        self.posts, self.rng = posts, random.Random(seed)
        self.members = range(1, member_count(posts) + 1)
        # Drawing from a pool without weights is several times faster.
        self.words = self.rng.choices(vocabulary(), cum_weights=_zipf(WORDS, 2), k=3_000_000)
        self.authors = self.rng.choices(self.members, cum_weights=_zipf(len(self.members), 5), k=posts)
        self.category_weights, self.tag_weights = _zipf(CATEGORIES - 4, 1), _zipf(TAGS - 4, 2)

    def records(self) -> Iterator[Record]:
        yield {"type": "forum", "format": 1, "name": "Benchmark"}
        yield from self._people()
        yield from self._taxonomy()
        slots = []
        for topic_id, (start, size) in enumerate(self._topic_starts_and_sizes(), 1):
            times = self._post_times(start, size)
            yield self._topic(topic_id, start)
            slots += [(moment, topic_id, number) for number, moment in enumerate(times, 1)]
        for post_id, slot in enumerate(sorted(slots), 1):
            yield self._post(post_id, *slot)

    def later_replies(self) -> Iterator[Record]:
        """Posts that follow the forum's last. The caller gives each one its topic and number."""
        for step in range(1, sys.maxsize):
            yield self._post(step % self.posts, _SPAN + step, 0, 2) | {"id": self.posts + step}

    def _people(self) -> Iterator[Record]:
        staff = self.members[2:60:4]
        for member in self.members:
            yield {"type": "member", "id": member, "username": f"member{member}", "moderator": member in staff}
        groups = {"staff": staff, "regulars": self.members[9::10], "newcomers": self.members[len(self.members) // 2 :]}
        for group_id, (name, members) in enumerate(groups.items(), 1):
            is_staff = group_id == _STAFF_GROUP
            yield {"type": "group", "id": group_id, "name": name, "members": list(members), "whispers": is_staff}

    def _taxonomy(self) -> Iterator[Record]:
        readers = {9: [_STAFF_GROUP], 14: [_REGULARS_GROUP], 22: [_STAFF_GROUP], 31: [_STAFF_GROUP]}
        for number, name in enumerate(category_names(), 1):
            parent = 1 if number in (12, 20) else number - 25 if number > 32 else None
            yield {"type": "category", "id": number, "name": name, "parent": parent, "readers": readers.get(number)}
        for number, name in enumerate(tag_names(), 1):
            yield {"type": "tag", "id": number, "name": name, "readers": [_STAFF_GROUP] if number % 97 == 0 else None}

    def _topic_starts_and_sizes(self) -> list[tuple[float, int]]:
        """The forum grows busier, and a few topics have thousands of posts."""
        count = max(self.posts * 12 // 100, 1)
        starts = sorted(_SPAN * self.rng.random() ** 0.8 for _ in range(count))
        weights = list(accumulate(min(self.rng.paretovariate(1.4) - 0.9, 2_000) for _ in range(count)))
        sizes = [1] * count
        for topic in self.rng.choices(range(count), cum_weights=weights, k=self.posts - count):
            sizes[topic] += 1
        return list(zip(starts, sizes, strict=True))

    def _post_times(self, start: float, size: int) -> list[float]:
        """Most topics last days. Long ones last up to a year, and one in a hundred is revived much later."""
        life = min(_DAY * size * self.rng.expovariate(2), 365 * _DAY, _SPAN - start)
        times = [start + life * self.rng.random() ** 2 for _ in range(size - 1)]
        if times and self.rng.random() < 0.01:
            times[0] = self.rng.uniform(start, min(start + 365 * _DAY, _SPAN))
        return [start, *sorted(times)]

    def _pick_named(self, shares: dict[str, float], moment: float) -> list[str]:
        unused = ("dormant" if moment > _SPAN * 3 / 8 else "", "recent" if moment < _SPAN * 6 / 8 else "")
        return [name for name, share in shares.items() if self.rng.random() < share and name not in unused]

    def _topic(self, topic_id: int, start: float) -> Record:
        rng = self.rng
        named = [list(_CATEGORY_SHARES).index(name) + 1 for name in self._pick_named(_CATEGORY_SHARES, start)]
        tags = [list(_TAG_SHARES).index(name) + 1 for name in self._pick_named(_TAG_SHARES, start)]
        tags += rng.choices(range(5, TAGS + 1), cum_weights=self.tag_weights, k=rng.randrange(4))
        return {
            "type": "topic",
            "id": topic_id,
            "title": " ".join(rng.choices(self.words, k=rng.randint(3, 9))).capitalize(),
            "created_at": _START + timedelta(seconds=start),
            "category": (named or rng.choices(range(5, CATEGORIES + 1), cum_weights=self.category_weights))[-1],
            "closed": rng.random() < 0.15,
            "listed": rng.random() > 0.005,
            "deleted": rng.random() < 0.005,
            "tags": sorted(set(tags)),
        }

    def _post(self, post_id: int, moment: float, topic_id: int, number: int) -> Record:
        rng = self.rng
        words = rng.choices(self.words, k=min(int(rng.lognormvariate(3.6, 0.85)) + 2, 3_000))
        for keyword in self._pick_named(_KEYWORD_SHARES, moment):
            words.insert(rng.randrange(len(words)), keyword)
        raw, cooked = self._body(words)
        edited = min(moment + _DAY * rng.expovariate(0.1), _SPAN) if rng.random() < 0.1 else moment
        return {
            "type": "post",
            "id": post_id,
            "topic": topic_id,
            "number": number,
            "author": self.authors[post_id - 1],
            "created_at": _START + timedelta(seconds=moment),
            "updated_at": _START + timedelta(seconds=edited),
            "raw": raw,
            "cooked": cooked,
            "like_count": int(rng.paretovariate(1.6)) - 1,
            "whisper": number > 1 and rng.random() < 0.005,
            "hidden": rng.random() < 0.002,
            "deleted": number > 1 and rng.random() < 0.02,
        }

    def _body(self, words: list[str]) -> tuple[str, str]:
        """Paragraphs as Markdown and as HTML. A third of the posts have a link, code or bold text."""
        raw = [" ".join(words[start : start + 40]).capitalize() + "." for start in range(0, len(words), 40)]
        cooked = list(raw)
        if self.rng.random() < 1 / 3:
            word, link = words[0], f"https://example.org/{words[-1]}"
            marked, html = self.rng.choice(
                [
                    (f" [{word}]({link})", f' <a href="{link}">{word}</a>'),
                    (f" `{word}`", f" <code>{word}</code>"),
                    (f" **{word}**", f" <strong>{word}</strong>"),
                ]
            )
            raw[-1], cooked[-1] = raw[-1] + marked, cooked[-1] + html
        return "\n\n".join(raw), "".join(f"<p>{paragraph}</p>\n" for paragraph in cooked)


def later_replies(posts: int, seed: int) -> Iterator[Record]:
    return _Forum(posts, seed).later_replies()


def write_forum(path: Path, posts: int, seed: int = 1) -> None:
    """Without HTML, which is unusual for a source, an import has to render each post's Markdown."""
    with path.open("wb") as file:
        for record in _Forum(posts, seed).records():
            file.write(msgspec.json.encode(record) + b"\n")


if __name__ == "__main__":
    write_forum(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
