"""The explorer: a query, what it means, and its posts."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from postsfilter.api.export import export_response
from postsfilter.api.problem_fixes import merge_word_errors, serialize_with_fixes
from postsfilter.api.serializers import refuse_unknown
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.errors import UnknownActor
from postsfilter.language import Problem
from postsfilter.query.description import describe_query
from postsfilter.query.posts_filter import Page, PostsFilter
from postsfilter.results.stats import compute_stats
from postsfilter.results.totals import MAX_EXACT_COUNT, TimeBudget, Total
from postsfilter.web import results
from postsfilter.web.controls import apply_controls, build_controls, changed_controls
from postsfilter.web.pages import Visit, error_page, page

PAGE_SIZE = 25
_EXAMPLES = {
    "Unanswered by staff": "post_type:first before:24 hours ago -topic_has:(group:staff post_type:reply)",
    "Waiting on us": "status:open topic_last:(-group:staff)",
    "This week’s newcomers": "after:monday -author_has:(before:monday)",
}
_EXPORT_FORMATS = {"csv": "CSV", "jsonl": "JSON Lines"}


def _error_page(visit: Visit, error: Exception) -> HttpResponse:
    """An unknown name in "view as" keeps the form on the page, with no posts: those would be the admin's view."""
    if not isinstance(error, UnknownActor):
        return error_page(visit, error)
    context = _form_context(visit, PostsFilter(_query_text(visit), visit.caller)) | {"view_as_error": error}
    return visit.render("explorer/page", context, status=400)


@page("GET", on_error=_error_page)
def explore(visit: Visit) -> HttpResponseBase:
    params = visit.request.GET
    text = _query_text(visit)
    names = (name for name in params if not name.startswith(("set_", "was_", "utm_")))
    refuse_unknown("parameter", names, ["q", "as", "cursor", "totals"])
    posts_filter = PostsFilter(text, visit.guardian)
    changes = changed_controls(params)
    # A query with a syntax error has no tree to change, so the controls apply only once it parses.
    if "was_order" in params and not posts_filter.query.problems:
        if changes:
            text = str(apply_controls(posts_filter.query, changes, visit.guardian))
        return redirect(visit.url("explorer", q=text))
    context = _form_context(visit, posts_filter)
    if posts_filter.errors:
        return visit.render("explorer/page", context, status=400)
    context["sentence"] = describe_query(posts_filter)
    try:
        with time_limit():
            result = posts_filter.page(PAGE_SIZE, params.get("cursor"))
            context |= _posts_context(visit, posts_filter, result)
            budget = TimeBudget(enabled="totals" not in params)
            total = budget.total(posts_filter, Total.from_page(result, is_first=not params.get("cursor")))
            context["total"] = total
            context |= _stats_context(visit, posts_filter, total, budget)
    except QueryTimeout as timeout:
        context["timeout"] = timeout
    return visit.render("explorer/page", context, status=200 if "posts" in context else 422)


@page("GET")
def count_fragment(visit: Visit) -> HttpResponseBase:
    with time_limit():
        total = Total(_build_filter(visit).count())
    return visit.render("explorer/count", {"total": total})


@page("GET")
def stats_fragment(visit: Visit) -> HttpResponseBase:
    with time_limit():
        stats = compute_stats(_build_filter(visit))
    context = {"total": Total(stats.count), "stats": results.stats_context(visit, stats) if stats.count else None}
    return visit.render("explorer/totals", context)


@page("GET", is_download=True)
def export(visit: Visit) -> HttpResponseBase:
    """Like the API's export, but errors are shown as pages, and a CSV has the byte order mark that Excel needs."""
    posts_filter, file_format = _build_filter(visit, "format"), visit.request.GET.get("format")
    if posts_filter.errors or file_format not in _EXPORT_FORMATS:
        return redirect(visit.url("explorer", q=_query_text(visit)))
    with time_limit():
        return export_response(visit.request, posts_filter, file_format, bom=file_format == "csv")


def _query_text(visit: Visit) -> str:
    # A browser sends a text area's line breaks as CRLF, and counts positions in LF.
    return visit.request.GET.get("q", "").replace("\r\n", "\n")


def _form_context(visit: Visit, posts_filter: PostsFilter) -> dict[str, Any]:
    return {
        "section": "explorer",
        "text": _query_text(visit).replace("\0", "\ufffd"),
        "errors": _with_fix_links(visit, merge_word_errors(posts_filter.errors, _query_text(visit))),
        "warnings": _with_fix_links(visit, posts_filter.warnings),
        "controls": build_controls(posts_filter.query, visit.guardian, changed_controls(visit.request.GET)),
        "examples": {} if _query_text(visit) else _example_links(visit),
        "saved_filters": [
            (saved.name, visit.url("explorer", q=saved.query))
            for saved in visit.guardian.saved_filters().order_by("-updated_at")[:8]
        ],
    }


def _example_links(visit: Visit) -> dict[str, str]:
    """An example that names a group which this forum lacks, or hides from the actor, would give a wrong answer."""
    filters = {label: PostsFilter(query, visit.guardian) for label, query in _EXAMPLES.items()}
    usable = (label for label, posts_filter in filters.items() if not (posts_filter.errors or posts_filter.warnings))
    return {label: visit.url("explorer", q=_EXAMPLES[label]) for label in usable}


def _with_fix_links(visit: Visit, problems: list[Problem]) -> list[dict[str, Any]]:
    return [
        problem | {"link": problem["fixed_query"] and visit.url("explorer", q=problem["fixed_query"])}
        for problem in serialize_with_fixes(problems, _query_text(visit))
    ]


def _build_filter(visit: Visit, *other_parameters: str) -> PostsFilter:
    refuse_unknown("parameter", visit.request.GET, ["q", "as", *other_parameters])
    return PostsFilter(_query_text(visit), visit.guardian)


def _stats_context(visit: Visit, posts_filter: PostsFilter, total: Total, budget: TimeBudget) -> dict[str, Any]:
    """The chart and facets if they fit the time budget, else the URLs from which the browser fetches them."""
    if total == Total(0):
        return {}
    is_worth_trying = total.is_exact and (total.count <= MAX_EXACT_COUNT or not budget.has_deadline)
    if is_worth_trying and (stats := budget.attempt(lambda: compute_stats(posts_filter))):
        return {"stats": results.stats_context(visit, stats)}
    text = _query_text(visit)
    return {
        "pending": {
            "count": None if total.is_exact else visit.url("explorer-count", q=text),
            "stats": visit.url("explorer-stats", q=text),
            "page": visit.url("explorer", q=text, cursor=visit.request.GET.get("cursor"), totals="wait"),
        }
    }


def _posts_context(visit: Visit, posts_filter: PostsFilter, result: Page) -> dict[str, Any]:
    text, cursor = _query_text(visit), visit.request.GET.get("cursor")
    return {
        "posts": results.add_highlights(results.posts_context(visit, result.posts), posts_filter),
        "next_link": result.next_cursor and visit.url("explorer", q=text, cursor=result.next_cursor),
        "first_link": cursor and visit.url("explorer", q=text),
        "export_links": {
            label: visit.url("explorer-export", q=text, format=name) for name, label in _EXPORT_FORMATS.items()
        },
        "is_empty_forum": not result.posts and _is_forum_empty(visit),
    }


def _is_forum_empty(visit: Visit) -> bool:
    """Only the posts that the caller may see count, so the answer reveals no hidden ones."""
    return visit.caller.access.forum.imported_at is None and not visit.caller.posts().exists()
