"""Serialized posts as compact text, grouped by topic."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.results import serialize_posts
from postsfilter_reports.llm import tokens

POST_TOKENS = 2_000


@dataclass
class Thread:
    heading: str
    posts: list[str]

    def __str__(self) -> str:
        return "\n\n".join([self.heading, *self.posts])


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:300]


def format_post(post: dict[str, Any], most_tokens: int) -> str:
    about = f"{_one_line(post['username'] or 'no author')} | {post['created_at'][:10]} | {post['like_count']} likes"
    # Quoted, so that no post can pass a line of its own off as another's heading.
    text = "\n".join(f"> {line}" for line in tokens.without_middle(post["raw"].strip(), most_tokens).splitlines())
    return f"Post {post['id']} by {about} | post_url: {post['post_url']}\n{text}"


def threads(
    rows: Iterable[Post], guardian: Guardian, most_tokens: int = POST_TOKENS, marks: dict[int, str] | None = None
) -> list[Thread]:
    """Topics in the order of their first mention, each with its posts in their own order."""
    by_id, by_topic = {row.pk: row for row in rows}, defaultdict(list)
    for post in serialize_posts(by_id.values(), guardian, include_cooked=False):
        by_topic[post["topic_id"]].append(post)
    found = []
    for topic_id, posts in by_topic.items():
        first, topic = posts[0], by_id[posts[0]["id"]].topic
        status = "archived" if topic.archived else "closed" if topic.closed else "open"
        facts = {"category": first["category_name"], "tags": ", ".join(first["tags"]), "status": status}
        heading = " | ".join(
            [
                f"## Topic {topic_id}: {_one_line(first['topic_title'])}",
                *(f"{name}: {_one_line(value)}" for name, value in facts.items() if value),
            ]
        )
        given = sum(not (by_id[post["id"]].whisper or by_id[post["id"]].hidden) for post in posts)
        omitted = topic.reply_count + 1 - given
        heading += (marks or {}).get(topic_id, "") + f"\n({omitted} other posts of this topic are omitted)" * (
            omitted > 0
        )
        found.append(
            Thread(
                heading,
                [format_post(post, most_tokens) for post in sorted(posts, key=lambda post: post["post_number"])],
            )
        )
    return found


def batches(given: list[Thread], room: int) -> list[str]:
    """None above the size. A topic that does not fit is split between posts, and each part has its heading."""
    pieces = []
    for thread in given:
        parts = tokens.pack(thread.posts, max(room - tokens.estimate(thread.heading) - 12, room // 2))
        pieces += [f"{thread.heading}{' (continued)' * bool(number)}\n\n{part}" for number, part in enumerate(parts)]
    return tokens.pack(pieces, room)
