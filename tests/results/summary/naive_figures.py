"""The figures of docs/figures.md over plain records. It shares no code with the product."""

import statistics
from datetime import datetime


def written(post):
    return datetime.fromisoformat(post["created_at"])


def naive_figures(matches, visible, solutions, since=None, may_answer=lambda post: True):
    questions = [post for post in matches if post["number"] == 1]
    authors = {post.get("author") for post in matches} - {None}
    new = authors - {post.get("author") for post in visible if since and written(post) < since}
    by_topic = {}
    for post in visible:
        by_topic.setdefault(post["topic"], []).append(post)
    waits, solved = [], 0
    for question in questions:
        asker = None if question.get("hidden") or question.get("whisper") else question.get("author")
        answers = [
            post
            for post in by_topic[question["topic"]]
            if post["number"] > 1 and not post.get("whisper") and not post.get("automated")
            if (asker is None or post.get("author") != asker) and may_answer(post)
        ]
        if answers:
            waits.append(max((min(map(written, answers)) - written(question)).total_seconds(), 0))
        solved += any(post["id"] in solutions for post in by_topic[question["topic"]])
    deciles = statistics.quantiles(waits, n=10, method="inclusive") if len(waits) > 1 else waits or [None]
    return {
        "posts": len(matches),
        "topics": len(questions),
        "active_topics": len({post["topic"] for post in matches}),
        "authors": len(authors),
        "new_authors": len(new),
        "new_author_posts": sum(post.get("author") in new for post in matches),
        "likes": sum(post.get("like_count", 0) for post in matches),
        "liked_posts": sum(post.get("like_count", 0) > 0 for post in matches),
        "answered_topics": len(waits),
        "unanswered_topics": len(questions) - len(waits),
        "answered_share": len(waits) / len(questions) if questions else None,
        "solved_topics": solved,
        "solved_share": solved / len(questions) if questions else None,
        "first_reply_median_seconds": statistics.median(waits) if waits else None,
        "first_reply_p90_seconds": deciles[-1],
    }
