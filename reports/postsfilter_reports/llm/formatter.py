"""Formats posts for a prompt: as compact text, grouped by topic."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from postsfilter.models import Post
from postsfilter.permissions import Guardian
from postsfilter.results import serialize_posts
from postsfilter_reports.llm import tokens

MAX_POST_TOKENS = 2_000


@dataclass
class Thread:
    heading: str
    posts: list[str]

    def __str__(self) -> str:
        return "\n\n".join([self.heading, *self.posts])


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:300]


def _format_post(post: dict[str, Any], max_tokens: int) -> str:
    byline = f"{_one_line(post['username'] or 'no author')} | {post['created_at'][:10]} | {post['like_count']} likes"
    # Every line is quoted, so that a post cannot forge the heading of another post.
    text = "\n".join(f"> {line}" for line in tokens.truncate_middle(post["raw"].strip(), max_tokens).splitlines())
    return f"Post {post['id']} by {byline} | post_url: {post['post_url']}\n{text}"


def build_threads(
    rows: Iterable[Post], guardian: Guardian, max_tokens: int = MAX_POST_TOKENS, notes: dict[int, str] | None = None
) -> list[Thread]:
    """One thread for each topic, in order of first appearance. `notes` adds to the headings, by topic id."""
    rows_by_id = {row.pk: row for row in rows}
    posts_by_topic = defaultdict(list)
    for post in serialize_posts(rows_by_id.values(), guardian, include_cooked=False):
        posts_by_topic[post["topic_id"]].append(post)
    threads = []
    for topic_id, posts in posts_by_topic.items():
        first, topic_rows = posts[0], [rows_by_id[post["id"]] for post in posts]
        topic = topic_rows[0].topic
        status = "archived" if topic.archived else "closed" if topic.closed else "open"
        details = {"category": first["category_name"], "tags": ", ".join(first["tags"]), "status": status}
        heading = f"## Topic {topic_id}: {_one_line(first['topic_title'])}"
        heading += "".join(f" | {name}: {_one_line(value)}" for name, value in details.items() if value)
        heading += (notes or {}).get(topic_id, "")
        omitted = topic.reply_count + 1 - len([row for row in topic_rows if not (row.whisper or row.hidden)])
        if omitted > 0:
            heading += f"\n({omitted} other posts of this topic are omitted)"
        posts.sort(key=lambda post: post["post_number"])
        threads.append(Thread(heading, [_format_post(post, max_tokens) for post in posts]))
    return threads


def build_batches(threads: list[Thread], max_tokens: int) -> list[str]:
    """Pack threads into prompts. A thread that does not fit is split between posts, and each part has its heading."""
    pieces = []
    for thread in threads:
        parts = tokens.pack(thread.posts, max(max_tokens - tokens.estimate(thread.heading) - 12, max_tokens // 2))
        for index, part in enumerate(parts):
            pieces.append(f"{thread.heading}{' (continued)' if index > 0 else ''}\n\n{part}")
    return tokens.pack(pieces, max_tokens)
