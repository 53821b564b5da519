"""What is timed: 25 named queries, seeded random combinations, and the pages and counts that are hardest."""

import random
from dataclasses import dataclass

from benchmarks.speed import forum


@dataclass(frozen=True)
class Case:
    name: str
    query: str
    # The share of the forum's posts that come before the page.
    depth: float = 0
    is_count: bool = False


NAMED = [
    Case("latest", ""),
    Case("last 7 days", "after:7 days ago"),
    Case("big category", "category:big"),
    Case("rare category", "category:rare"),
    Case("dormant category", "category:dormant"),
    Case("common tag", "tag:common"),
    Case("rare tag", "tag:rare"),
    Case("dormant tag", "tag:dormant"),
    Case("common keyword", "keywords:common"),
    Case("middling keyword", "keywords:middling"),
    Case("rare keyword", "keywords:rare"),
    Case("dormant keyword", "keywords:dormant"),
    Case("category OR tag", "category:big OR tag:common"),
    Case("common topic_keywords OR tag", "topic_keywords:common OR tag:common"),
    Case("middling topic_keywords OR tag", "topic_keywords:middling OR tag:common"),
    Case("rare keyword OR rare tag", "keywords:rare OR tag:rare"),
    Case("rare category OR rare tag", "category:rare OR tag:rare"),
    Case("common keyword in a dormant category", "keywords:common category:dormant"),
    Case("group with replies in 30 days", "group:staff post_type:reply after:30 days ago"),
    Case("order:latest_topic", "order:latest_topic"),
    Case("likes in a category", "category:big order:likes"),
    Case("likes in a rare category", "category:rare order:likes"),
    Case("-tag -category", "-tag:common -category:big"),
    Case("deep page", "", depth=0.1),
    Case("count of category OR tag", "category:big OR tag:common", is_count=True),
]

# These are held against the plain page alone, because Discourse has no such terms.
HARD = [
    Case(query, query)
    for query in (
        "topic_keywords:dormant OR -keywords:middling",
        "post_type:first before:24 hours ago -topic_has:(group:staff post_type:reply)",
        "status:open topic_last:(-group:staff)",
        "after:7 days ago -author_has:(before:7 days ago)",
        "topic_first:(keywords:dormant)",
        "topic_has:(category:dormant likes:>5)",
        "status:open topic_last:(before:1 year ago)",
        "title:common",
        "has:link tag:dormant",
        "exact:middling",
        "participants:>20 topic_likes:>100",
        "trust_level:3 OR automated:yes OR mentions:member1 OR links_to:example.org",
    )
]
# Each is counted, charted and summarized.
COSTLY = [
    "category:big OR keywords:common",
    "",
    "keywords:baba OR keywords:bagi",
    "topic_keywords:dormant OR -keywords:middling",
    "post_type:first -topic_has:(group:staff post_type:reply)",
    "after:90 days ago",
]


def depth_cases() -> list[Case]:
    """The first page and a deep one, in every order and under a filter."""
    queries = [f"order:{name}" for name in ("latest", "oldest", "latest_topic", "oldest_topic", "likes", "updated")]
    return [Case(query, query, depth) for query in [*queries, "category:big", "keywords:common"] for depth in (0, 0.1)]


def random_cases(count: int, seed: int) -> list[Case]:
    """Two to four terms of any kind, some negated or joined by OR, in any order."""
    rng = random.Random(seed)

    def skewed(names: list[str]) -> str:
        return names[int(len(names) ** rng.random()) - 1]

    named = ["common", "dormant", "recent", "rare"]
    words, categories, tags = forum.vocabulary(), forum.category_names(), forum.tag_names()
    members = [f"member{number}" for number in range(1, 1_000)]
    kinds = [
        *[lambda: f"category:{skewed(categories)}"] * 3,
        *[lambda: f"tag:{skewed(tags)}"] * 3,
        *[lambda: f"keywords:{rng.choice([*named, 'middling', *(skewed(words) for _ in range(5))])}"] * 3,
        lambda: f"topic_keywords:{rng.choice([*named, 'middling', *(skewed(words) for _ in range(5))])}",
        lambda: f"username:{skewed(members)}",
        lambda: f"group:{rng.choice(['staff', 'regulars', 'newcomers'])}",
        lambda: f"likes:>{rng.choice([0, 2, 5, 20, 100])}",
        lambda: f"after:{rng.choice(['7 days ago', '90 days ago', '2024', '2020'])}",
        lambda: f"before:{rng.choice(['1 year ago', '2023', '2020'])}",
        lambda: f"status:{rng.choice(['open', 'closed', 'noreplies'])}",
        lambda: f"post_type:{rng.choice(['first', 'reply'])}",
    ]

    def term() -> str:
        sign = "-" if rng.random() < 0.15 else ""
        return sign + rng.choice(kinds)()

    templates = ["{} {}", "{} {}", "{} {} {}", "{} OR {}", "{} ({} OR {})", "({} {}) OR ({} {})", "{} OR {} OR {}"]
    orders = [""] * 6 + [f" order:{name}" for name in ("oldest", "likes", "latest_topic", "updated")]
    queries = [rng.choice(templates).format(*(term() for _ in range(4))) + rng.choice(orders) for _ in range(count)]
    return [Case(query, query) for query in queries]
