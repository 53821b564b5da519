"""Faults that a test asks for. They are kept in the state, so they also reach a server in another process."""

import json
import re

from tests.discourse.server.limits import too_many_requests
from tests.discourse.server.web import Response

# The request never reaches the forum. A fault may also be a status, such as 502, with a proxy's error page.
BEFORE = ("html", "rate_limit", "ip_rate_limit", "refuse", "hang")
# The forum handles the request, and its answer is then shortened, emptied, cut off, delayed or lost.
AFTER = ("short", "empty", "cut", "slow", "drop")

_LISTS = (
    *("latest_posts", "topic_list.topics", "post_stream.posts", "category_list.categories", "categories", "tags"),
    *("tag_groups", "members", "groups", "site_settings", "queries", "rows", "topics", "category.group_permissions"),
)


def take(forum, line):
    """Count the request against the faults, and return the first that is due, if any."""
    with forum.transaction():
        for fault in forum.rows("SELECT * FROM _faults WHERE times IS NOT 0 ORDER BY id"):
            if re.search(fault["pattern"], line):
                counter = "skip" if fault["skip"] else "times"
                forum.execute(f"UPDATE _faults SET {counter} = {counter} - 1 WHERE id = ?", fault["id"])
                if not fault["skip"]:
                    return fault["kind"], fault["seconds"]
    return None, None


def substitute(kind, seconds):
    """Return the answer that is given in the forum's place."""
    if kind == "html":
        return Response.html("Checking your browser")
    if kind in ("rate_limit", "ip_rate_limit"):
        return too_many_requests("key" if kind == "rate_limit" else "ip", 1 if seconds is None else seconds)
    return Response.html(f"Error {kind}", kind)


def shorten(response, kind):
    """Keep half of the answer's list, or none of it. The JSON stays valid, and its totals stay as they were."""
    if response.status != 200:
        return response
    data = json.loads(response.body)
    items = data if isinstance(data, list) else _find_list(data)
    del items[len(items) // 2 if kind == "short" else 0 :]
    return Response.json(data)


def _find_list(data):
    for path in _LISTS:
        value = data
        for key in path.split("."):
            value = value.get(key, {})
        if isinstance(value, list):
            return value
    return []
