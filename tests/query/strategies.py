"""Values and fragments from which the property tests build queries."""

from tests import naive_model as naive

VALUES = {
    "username": ["sam", "kim", "ada", "Éric", "nosuch"],
    "group": [group["name"] for group in naive.GROUPS.values()],
    "category": [str(category_id) for category_id in naive.CATEGORIES],
    "tag": ["*", "bug", "urgent", "internal", "legal-hold", "beta-only", "c++", "nosuch"],
    "topic": [str(topic_id) for topic_id in naive.TOPICS],
    "post_type": ["first", "reply", "whisper", "all"],
    "status": ["open", "closed", "noreplies", "single_user"],
    "close_reason": ["completed", "not_planned"],
    "likes": [">0", ">4"],
    "topic_replies": ["<1", "<3"],
    "after": ["2026-05-01", "2026-06-10"],
    "topic_before": ["2026-05-01", "2026-06-10"],
    "keywords": ["zebra", "banana", "error"],
    "topic_keywords": ["zebra", "banana", "error"],
    "solved": ["yes", "no"],
}
# These need the forum that `naive.enriched` gives.
EVERYDAY_VALUES = {
    "title": ["zebra", "banana", "error", "window"],
    "exact": [".net", "max_results", "école", "C++", "ebr", "multi-agent", "20.04"],
    "has": ["link", "image", "code", "quote"],
    "links_to": ["github.com", "gist.github.com", "github.com/sam", "hub.com"],
    "mentions": ["sam", "kim", "Éric", "nosuch"],
    "participants": [">1", ">3"],
    "topic_likes": [">0", ">6"],
    "topic_views": ["<1", "<3"],
    "trust_level": ["<1", "<3"],
    "automated": ["yes", "no"],
    "self_reply": ["yes", "no"],
}

RELATIONS = ["topic_has", "topic_first", "topic_last", "author_has"]

PIECES = [
    *"():,\"'“”\\-=+*@/.<> \n\0",
    " OR ",
    " AND ",
    "NOT ",
    "exclude_",
    "topic_has:(",
    "..",
    "@today-",
    " days ago",
    "9" * 19,
]
