"""The explorer: a query, what it means, and its posts."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.api.parameters import refuse_unknown
from postsfilter.description import describe
from postsfilter.query import PostsFilter
from postsfilter.stats import stats
from postsfilter.time_limit import QueryTimeout, time_limit
from postsfilter.web import results
from postsfilter.web.controls import apply_controls, changed_controls, controls
from postsfilter.web.pages import Visit, page

PAGE_SIZE = 25


@page("GET")
def explore(visit: Visit) -> HttpResponseBase:
    form = visit.request.GET
    # A browser sends a text area's line breaks as CRLF, and counts positions in LF.
    text = form.get("q", "").replace("\r\n", "\n")
    refuse_unknown(
        "parameter", (name for name in form if not name.startswith(("set_", "was_", "utm_"))), ["q", "as", "cursor"]
    )
    found, changes = PostsFilter(text, visit.guardian), changed_controls(form)
    # A query that cannot be read has no tree to change, so the controls wait until it is mended.
    if "was_order" in form and not found.query.problems:
        return redirect(
            visit.url("explorer", q=str(apply_controls(found.query, changes, visit.guardian)) if changes else text)
        )
    context: dict[str, Any] = {
        "section": "explorer",
        "text": text.replace("\0", "\ufffd"),
        "errors": found.errors,
        "warnings": found.warnings,
        "controls": controls(found.query, visit.guardian, changes),
        "saved_filters": [
            (saved.name, visit.url("explorer", q=saved.query))
            for saved in visit.guardian.saved_filters().order_by("-updated_at")[:8]
        ],
    }
    if found.errors:
        return visit.render("explorer/page", context, status=400)
    context["sentence"] = describe(found)
    try:
        with time_limit():
            context |= _posts(visit, found, text)
            count = found.count()
            context["count"] = f"{count:,} post{'s' * (count != 1)}"
            context["stats"] = results.shown_stats(visit, stats(found)) if count else None
    except QueryTimeout as timeout:
        context["timeout"] = timeout
    return visit.render("explorer/page", context, status=200 if "posts" in context else 422)


def _posts(visit: Visit, found: PostsFilter, text: str) -> dict[str, Any]:
    cursor = visit.request.GET.get("cursor")
    shown = found.page(PAGE_SIZE, cursor)
    return {
        "posts": results.highlighted(results.shown_posts(visit, shown.posts), found),
        "next_link": shown.next_cursor and visit.url("explorer", q=text, cursor=shown.next_cursor),
        "first_link": cursor and visit.url("explorer", q=text),
        "export_links": {
            label: visit.url("api-export", q=text, format=name)
            for label, name in (("CSV", "csv"), ("JSON Lines", "jsonl"))
        },
        "is_empty_forum": not shown.posts and _is_empty(visit),
    }


def _is_empty(visit: Visit) -> bool:
    """Judged by what the caller sees, so that it does not tell them of hidden posts."""
    return visit.caller.access.forum.imported_at is None and not visit.caller.posts().exists()
