"""The columns of a topic that follow from its posts."""

from tests.discourse.server.schema import SMALL_ACTION, WHISPER


def recount(store, topic_id=None):
    counted = "topic_id = topics.id AND deleted_at IS NULL"
    if not store.dialect.counts_small_actions:
        counted += f" AND post_type <> {SMALL_ACTION}"
    public = f"{counted} AND post_type <> {WHISPER}"
    store.execute(f"""
        UPDATE topics SET
            (posts_count, highest_post_number, like_count, last_posted_at) = (
                SELECT count(*), coalesce(max(post_number), 0), coalesce(sum(like_count), 0), max(created_at)
                FROM posts WHERE {public}
            ),
            highest_staff_post_number = (SELECT coalesce(max(post_number), 0) FROM posts WHERE {counted}),
            last_post_user_id = (SELECT user_id FROM posts WHERE {public} ORDER BY post_number DESC LIMIT 1)
        WHERE {"true" if topic_id is None else f"id = {int(topic_id)}"}
    """)
