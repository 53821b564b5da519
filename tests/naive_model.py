"""The language and the permission table over plain sets. It shares no code with the product."""

import math
import random
import re
from collections import namedtuple
from datetime import datetime

from tests.helpers import CONFORMANCE, read_jsonl

_RECORDS = read_jsonl(CONFORMANCE / "forum.jsonl")
Tables = namedtuple("Tables", "member group category tag topic post")
_TABLES = Tables(*({record["id"]: record for record in _RECORDS if record["type"] == kind} for kind in Tables._fields))
MEMBERS, GROUPS, CATEGORIES, TAGS, TOPICS, POSTS = _TABLES
SOLUTIONS = {record["post"] for record in _RECORDS if record["type"] == "solution"}

# Markdown, and the features, sites and mentions that a reader would say it has.
PASSAGES = {
    "See [this](https://gist.github.com/sam/1).": "link github.com gist.github.com github.com/sam",
    "At https://GitHub.com/kim, or so.": "link github.com",
    "<https://notgithub.com/sam>": "link",
    "```\nhttps://github.com/sam @kim\n```": "code",
    "![A chart](https://github.com/chart.png)": "image",
    "> Ask @sam.": "quote @sam",
    "Thanks, @Kim and @éric!": "@kim @Éric",
    "Write to kim@sam.org about ASP.NET and MAX_RESULTS.": "",
    "ÉCOLE, net max results": "",
}


def enriched():
    """The conformance forum's records and tables, with passages, views, trust levels and automated posts added."""
    rng, records = random.Random(1), [dict(record) for record in _RECORDS]
    for record in records:
        if record["type"] == "post":
            record["raw"] = "\n\n".join([record["raw"], *rng.sample(list(PASSAGES), rng.choice((0, 1, 2)))])
        field = {"post": "automated", "topic": "view_count", "member": "trust_level"}.get(record["type"])
        if field and rng.random() < 0.8:
            record[field] = rng.random() < 0.2 if field == "automated" else rng.randrange(5)
    return records, Tables(*({each["id"]: each for each in records if each["type"] == kind} for kind in Tables._fields))


def _time(text):
    return datetime.fromisoformat(text)


def _counted(topic):
    posts = (post for post in POSTS.values() if post["topic"] == topic["id"])
    return [post for post in posts if not (post.get("deleted") or post.get("hidden") or post.get("whisper"))]


class Reader:
    """What one actor sees of any forum, given as tables of records by id."""

    def __init__(self, username, tables):
        member = next((each for each in tables.member.values() if each["username"] == username), {})
        self.tables = tables
        self.id = member.get("id")
        self.admin = member.get("admin", False)
        self.staff = self.admin or member.get("moderator", False)
        self.groups = {group["id"] for group in tables.group.values() if self.id in group["members"]}
        self.whisperer = self.admin or any(tables.group[group]["whispers"] for group in self.groups)
        self.visible = [post for post in tables.post.values() if self._sees(post)]

    def rights(self):
        categories = {each for each in self.tables.category if all(map(self._reads, self._lineage(each)))}
        tags = [] if self.admin else self.tables.tag.values()
        grants = {(tag["id"], group) for tag in tags for group in self.groups & set(tag.get("readers") or ())}
        return self.admin, self.staff, self.whisperer, categories, grants

    def _lineage(self, category_id):
        while category_id is not None:
            yield self.tables.category[category_id]
            category_id = self.tables.category[category_id].get("parent")

    def _reads(self, thing):
        return self.admin or thing.get("readers") is None or bool(self.groups & set(thing["readers"]))

    def _sees(self, post):
        topic = self.tables.topic[post["topic"]]
        kind = topic.get("kind", "regular")
        return (
            not (post.get("deleted") or topic.get("deleted") or kind == "message")
            and all(map(self._reads, self._lineage(topic.get("category"))))
            and (self.staff or (kind == "regular" and topic.get("listed", True)))
            and (self.staff or not post.get("hidden") or (self.id is not None and post.get("author") == self.id))
            and (self.whisperer or not post.get("whisper"))
        )


class Model(Reader):
    """The language, over the conformance forum or over what `enriched` makes of it."""

    def __init__(self, username, tables=_TABLES):
        super().__init__(username, tables)

    def _sees_group(self, group):
        return {
            "everyone": True,
            "logged_in": self.id is not None,
            "members": self.staff or group["id"] in self.groups,
            "staff": self.staff,
            "admins": self.admin,
        }[group["visibility"]]

    def _has_word(self, post, word):
        title = TOPICS[post["topic"]]["title"] if post["number"] == 1 else ""
        return bool(re.search(rf"\b{word}(s|ed|es|ing)?\b", f"{title}\n{post['raw']}", re.IGNORECASE))

    def _has_feature(self, post, feature):
        features = {each for text, found in PASSAGES.items() if text in post["raw"] for each in found.split()}
        return feature in features or (feature == "code" and "`error`" in post["raw"])

    def _matches(self, post, key, value):
        author = self.tables.member.get(post.get("author"), {})
        topic = self.tables.topic[post["topic"]]
        in_topic = [each for each in self.visible if each["topic"] == topic["id"]]
        tags = {TAGS[tag]["name"] for tag in topic.get("tags", ()) if self._reads(TAGS[tag])}
        groups = (group for group in GROUPS.values() if group["name"] == value and self._sees_group(group))
        replies = [each for each in _counted(topic) if each["number"] > 1]
        starters = {each.get("author") for each in _counted(topic) if each["number"] == 1} - {None}
        is_self_reply = post["number"] > 1 and post.get("author") in starters
        return {
            "username": lambda: MEMBERS.get(post.get("author"), {}).get("username") == value,
            "group": lambda: any(post.get("author") in group["members"] for group in groups),
            "category": lambda: int(value) in [each["id"] for each in self._lineage(topic.get("category"))],
            "tag": lambda: bool(tags) if value == "*" else value in tags,
            "topic": lambda: topic["id"] == int(value),
            "post_type": lambda: {
                "first": post["number"] == 1,
                "reply": post["number"] > 1,
                "whisper": post.get("whisper"),
                "all": True,
            }[value],
            "status": lambda: {
                "open": not (topic.get("closed") or topic.get("archived")),
                "closed": topic.get("closed"),
                "noreplies": not replies,
                "single_user": len({each.get("author") for each in _counted(topic)}) <= 1,
            }[value],
            "close_reason": lambda: topic.get("close_reason") == value,
            "likes": lambda: post.get("like_count", 0) > int(value[1:]),
            "topic_replies": lambda: len(replies) < int(value[1:]),
            "after": lambda: _time(post["created_at"]) >= _time(f"{value}T00:00Z"),
            "topic_before": lambda: _time(topic["created_at"]) < _time(f"{value}T00:00Z"),
            "keywords": lambda: self._has_word(post, value),
            "topic_keywords": lambda: any(self._has_word(each, value) for each in in_topic),
            "title": lambda: self._has_word({**post, "number": 1, "raw": ""}, value),
            "exact": lambda: any(
                value.lower() in text.lower() for text in (post["raw"], topic["title"] if post["number"] == 1 else "")
            ),
            "has": lambda: self._has_feature(post, value),
            "links_to": lambda: self._has_feature(post, value),
            "mentions": lambda: self._has_feature(post, f"@{value}"),
            "participants": lambda: len({each.get("author") for each in _counted(topic)}) > int(value[1:]),
            "topic_likes": lambda: sum(each.get("like_count", 0) for each in _counted(topic)) > int(value[1:]),
            "topic_views": lambda: "view_count" in topic and topic["view_count"] < int(value[1:]),
            "trust_level": lambda: "trust_level" in author and author["trust_level"] < int(value[1:]),
            "automated": lambda: post.get("automated", False) == (value == "yes"),
            "self_reply": lambda: is_self_reply == (value == "yes"),
            "solved": lambda: any(each["id"] in SOLUTIONS for each in in_topic) == (value == "yes"),
        }[key]()

    def _related(self, key, matching_ids):
        link, others = "author" if key == "author_has" else "topic", self.visible
        if key == "topic_first":
            others = [post for post in others if post["number"] == 1]
        elif key == "topic_last":
            in_order = sorted(others, key=lambda post: post["number"])
            others = {post["topic"]: post for post in in_order if not post.get("whisper")}.values()
        linked = {post.get(link) for post in others if post["id"] in matching_ids} - {None}
        return {post["id"] for post in self.visible if post.get(link) in linked}

    def evaluate(self, expression):
        """An expression is ("term", key, values), ("related", key, x), ("not", x), ("and", xs) or ("or", xs)."""
        kind, *rest = expression
        if kind == "term":
            key, values = rest
            return {post["id"] for post in self.visible if any(self._matches(post, key, each) for each in values)}
        if kind == "related":
            return self._related(rest[0], self.evaluate(rest[1]))
        if kind == "not":
            return {post["id"] for post in self.visible} - self.evaluate(rest[0])
        return (set.intersection if kind == "and" else set.union)(*map(self.evaluate, rest[0]))

    def latest(self, expression):
        newest_first = {
            "key": lambda post_id: (_time(POSTS[post_id]["created_at"]), post_id),
            "reverse": True,
        }
        return sorted(self.evaluate(expression), **newest_first)


def bm25(texts, words):
    """Each post's score, given its title and body by id. Words are separated by spaces, and are their own stems."""
    posts = {post_id: (title.split(), body.split()) for post_id, (title, body) in texts.items()}
    average = sum(len(title + body) for title, body in posts.values()) / len(posts)
    scores = dict.fromkeys(posts, 0)
    for word in words:
        having = sum(word in title + body for title, body in posts.values())
        weight = math.log(1 + (len(posts) - having + 0.5) / (having + 0.5))
        for post_id, (title, body) in posts.items():
            frequency = 3 * title.count(word) + body.count(word)
            scores[post_id] += weight * frequency / (frequency + 1.5 * (0.25 + 0.75 * len(title + body) / average))
    return scores


def cosine(first, second):
    return sum(a * b for a, b in zip(first, second, strict=True)) / math.hypot(*first) / math.hypot(*second)
