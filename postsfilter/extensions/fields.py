"""The built-in fields of a serialized post, in order. Plugins' fields come between the two lists."""

CORE_FIELDS = (
    "id",
    "topic_id",
    "topic_title",
    "topic_slug",
    "post_number",
    "post_url",
    "username",
    "user_id",
    "created_at",
    "updated_at",
    "raw",
    "cooked",
    "excerpt",
    "like_count",
    "reply_count",
    "score",
    "category_id",
    "category_name",
    "tags",
    "close_reason",
)
# Newer than the first release. They are last so that its CSV columns stay put, and a plugin may override them.
LATER_FIELDS = ("url", "reply_to_post_number", "whisper", "hidden")
