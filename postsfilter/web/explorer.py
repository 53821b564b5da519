"""The explorer: a query, what it means, and its posts."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from postsfilter.api.export import export_response
from postsfilter.api.parameters import refuse_unknown
from postsfilter.api.problem_fixes import with_fixes, with_words_joined
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.errors import UnknownActor
from postsfilter.language import Problem
from postsfilter.query.description import describe_query
from postsfilter.query.posts_filter import Page, PostsFilter
from postsfilter.results.stats import compute_stats
from postsfilter.results.totals import MANY, TimeBudget, Total
from postsfilter.web import results
from postsfilter.web.controls import apply_controls, changed_controls, controls
from postsfilter.web.pages import Visit, page, refusal_page

PAGE_SIZE = 25
_EXPORT_FORMATS = {"csv": "CSV", "jsonl": "JSON Lines"}


def _refused(visit: Visit, error: Exception) -> HttpResponse:
    """A typo in "view as" keeps the form. It shows no posts: they would be the admin's own."""
    if not isinstance(error, UnknownActor):
        return refusal_page(visit, error)
    context = _form(visit, PostsFilter(_text(visit), visit.caller)) | {"view_as_error": error}
    return visit.render("explorer/page", context, status=400)


@page("GET", refused=_refused)
def explore(visit: Visit) -> HttpResponseBase:
    form = visit.request.GET
    text = _text(visit)
    names = (name for name in form if not name.startswith(("set_", "was_", "utm_")))
    refuse_unknown("parameter", names, ["q", "as", "cursor", "totals"])
    found, changes = PostsFilter(text, visit.guardian), changed_controls(form)
    # A query that cannot be read has no tree to change, so the controls wait until it is mended.
    if "was_order" in form and not found.query.problems:
        return redirect(
            visit.url("explorer", q=str(apply_controls(found.query, changes, visit.guardian)) if changes else text)
        )
    context = _form(visit, found)
    if found.errors:
        return visit.render("explorer/page", context, status=400)
    context["sentence"] = describe_query(found)
    try:
        with time_limit():
            shown = found.page(PAGE_SIZE, form.get("cursor"))
            context |= _posts(visit, found, shown)
            budget = TimeBudget(wanted="totals" not in form)
            total = budget.total(found, Total.shown_by(shown, is_first=not form.get("cursor")))
            context["total"] = total
            context |= _stats_or_links(visit, found, total, budget)
    except QueryTimeout as timeout:
        context["timeout"] = timeout
    return visit.render("explorer/page", context, status=200 if "posts" in context else 422)


@page("GET")
def count_fragment(visit: Visit) -> HttpResponseBase:
    with time_limit():
        total = Total(_asked(visit).count())
    return visit.render("explorer/count", {"total": total})


@page("GET")
def stats_fragment(visit: Visit) -> HttpResponseBase:
    with time_limit():
        summed = compute_stats(_asked(visit))
    context = {"total": Total(summed.count), "stats": results.shown_stats(visit, summed) if summed.count else None}
    return visit.render("explorer/totals", context)


@page("GET", is_download=True)
def export(visit: Visit) -> HttpResponseBase:
    """The API's export, with a page for each refusal, and with the mark by which Excel knows UTF-8."""
    found, chosen = _asked(visit, "format"), visit.request.GET.get("format")
    if found.errors or chosen not in _EXPORT_FORMATS:
        return redirect(visit.url("explorer", q=_text(visit)))
    with time_limit():
        return export_response(visit.request, found, chosen, bom=chosen == "csv")


def _text(visit: Visit) -> str:
    # A browser sends a text area's line breaks as CRLF, and counts positions in LF.
    return visit.request.GET.get("q", "").replace("\r\n", "\n")


def _form(visit: Visit, found: PostsFilter) -> dict[str, Any]:
    return {
        "section": "explorer",
        "text": _text(visit).replace("\0", "\ufffd"),
        "errors": _with_links(visit, with_words_joined(found.errors, _text(visit))),
        "warnings": _with_links(visit, found.warnings),
        "controls": controls(found.query, visit.guardian, changed_controls(visit.request.GET)),
        "saved_filters": [
            (saved.name, visit.url("explorer", q=saved.query))
            for saved in visit.guardian.saved_filters().order_by("-updated_at")[:8]
        ],
    }


def _with_links(visit: Visit, problems: list[Problem]) -> list[dict[str, Any]]:
    return [
        each | {"link": each["fixed_query"] and visit.url("explorer", q=each["fixed_query"])}
        for each in with_fixes(problems, _text(visit))
    ]


def _asked(visit: Visit, *other_parameters: str) -> PostsFilter:
    refuse_unknown("parameter", visit.request.GET, ["q", "as", *other_parameters])
    return PostsFilter(_text(visit), visit.guardian)


def _stats_or_links(visit: Visit, found: PostsFilter, total: Total, budget: TimeBudget) -> dict[str, Any]:
    """The chart and facets if they come in time, else where the browser gets what is missing."""
    if total == Total(0):
        return {}
    is_worth_trying = total.is_exact and (total.count <= MANY or not budget.has_deadline)
    if is_worth_trying and (summed := budget.attempt(lambda: compute_stats(found))):
        return {"stats": results.shown_stats(visit, summed)}
    text = _text(visit)
    return {
        "pending": {
            "count": None if total.is_exact else visit.url("explorer-count", q=text),
            "stats": visit.url("explorer-stats", q=text),
            "page": visit.url("explorer", q=text, cursor=visit.request.GET.get("cursor"), totals="wait"),
        }
    }


def _posts(visit: Visit, found: PostsFilter, shown: Page) -> dict[str, Any]:
    text, cursor = _text(visit), visit.request.GET.get("cursor")
    return {
        "posts": results.highlighted(results.shown_posts(visit, shown.posts), found),
        "next_link": shown.next_cursor and visit.url("explorer", q=text, cursor=shown.next_cursor),
        "first_link": cursor and visit.url("explorer", q=text),
        "export_links": {
            label: visit.url("explorer-export", q=text, format=name) for name, label in _EXPORT_FORMATS.items()
        },
        "is_empty_forum": not shown.posts and _is_empty(visit),
    }


def _is_empty(visit: Visit) -> bool:
    """Judged by what the caller sees, so that it does not tell them of hidden posts."""
    return visit.caller.access.forum.imported_at is None and not visit.caller.posts().exists()
