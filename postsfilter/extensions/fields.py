"""The built-in fields of a serialized post, in order. Plugins' fields follow them, and then `url`."""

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
