"""Times `page()`, and the floors that requests are held against, in whichever version of PostsFilter is imported.

It reads the name of a measure on each line of standard input, and answers with its milliseconds.
"""

import gc
import json
import sys
import time
from collections.abc import Callable

import django

# The two statements leave permissions out, and are written for PostgreSQL.
_PASS = "SELECT COUNT(*) FROM postsfilter_post WHERE NOT deleted AND NOT hidden AND NOT whisper"
_LATEST = """
    SELECT post.id, number, raw, cooked, like_count, post.created_at::text, title, slug, category_id, username,
        ARRAY(
            SELECT name FROM postsfilter_topictag JOIN postsfilter_tag tag ON tag.id = tag_id WHERE topic_id = topic.id
        ),
        (SELECT COUNT(*) FROM postsfilter_post reply WHERE reply.topic_id = topic.id AND reply.reply_to = post.number)
    FROM postsfilter_post post JOIN postsfilter_topic topic ON topic.id = post.topic_id
    LEFT JOIN postsfilter_member member ON member.id = post.author_id
    WHERE NOT post.deleted ORDER BY post.created_at DESC, post.id DESC LIMIT 50
"""


def main(reader: str) -> None:
    # As the command line does.
    gc.set_threshold(50_000)
    django.setup()
    from django.db import connection

    from postsfilter import Guardian, PostsFilter
    from postsfilter.models import Member

    member, cursor = Member.objects.get(username=reader), connection.cursor()
    measures: dict[str, Callable[[], object]] = {
        "page": lambda: PostsFilter("", Guardian(member)).page(50),
        "pass": lambda: cursor.execute(_PASS).fetchall(),
        "statement": lambda: json.dumps(cursor.execute(_LATEST).fetchall()),
    }
    for line in sys.stdin:
        started = time.perf_counter()
        measures[line.strip()]()
        print(1_000 * (time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
