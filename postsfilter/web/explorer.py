"""The explorer: a query, what it means, and its posts or topics."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from postsfilter.api.export import export_response
from postsfilter.api.problem_fixes import merge_word_errors, serialize_with_fixes
from postsfilter.api.serializers import refuse_unknown
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.errors import UnknownActor
from postsfilter.language import Problem, Query, parse
from postsfilter.query.description import describe_query
from postsfilter.query.matching_topics import MatchingTopics
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.query.search import parse_search
from postsfilter.results.stats import Stats, compute_stats
from postsfilter.results.totals import MAX_EXACT_COUNT, TimeBudget, Total
from postsfilter.web import results
from postsfilter.web.controls import apply_controls, build_controls, changed_controls
from postsfilter.web.examples import list_examples
from postsfilter.web.pages import Visit, error_page, page
from postsfilter.web.results import explorer_url, shows_topics

PAGE_SIZE = 25
_EXPORT_FORMATS = {"csv": "CSV", "jsonl": "JSON Lines"}


def _error_page(visit: Visit, error: Exception) -> HttpResponse:
    """An unknown name in "view as" keeps the form on the page, with no posts: those would be the admin's view."""
    if not isinstance(error, UnknownActor) or visit.request.GET.get("show", "") not in ("", "posts", "topics"):
        return error_page(visit, error)
    context = _form_context(visit, _search(visit)) | {"view_as_error": error}
    return visit.render("explorer/page", context, status=400)


@page("GET", on_error=_error_page)
def explore(visit: Visit) -> HttpResponseBase:
    params = visit.request.GET
    text = _query_text(visit)
    names = (name for name in params if not name.startswith(("set_", "was_", "utm_")))
    refuse_unknown("parameter", names, ["q", "as", "cursor", "totals", "show"])
    posts_filter = _search(visit)
    changes = changed_controls(params)
    # A query with a syntax error has no tree to change, so the controls apply only once it parses.
    if "was_order" in params and not posts_filter.query.problems:
        if changes:
            text = str(_apply_changes(posts_filter, changes))
        return redirect(explorer_url(visit, q=text))
    if posts_filter.errors:
        return visit.render("explorer/page", _form_context(visit, posts_filter), status=400)
    context: dict[str, Any] = {"sentence": describe_query(posts_filter)}
    try:
        with time_limit():
            posts, next_cursor = _read_page(visit, posts_filter)
            context |= _posts_context(visit, posts, next_cursor)
            budget = TimeBudget(enabled="totals" not in params)
            known = Total(len(posts), is_exact=not (params.get("cursor") or next_cursor))
            total = (
                _count_topics(posts_filter, known, budget) if shows_topics(visit) else budget.total(posts_filter, known)
            )
            context["total"] = total
            context |= _stats_context(visit, posts_filter, total, budget)
    except QueryTimeout as timeout:
        context["timeout"] = timeout
    # After the page, because the warnings about a ranked order reuse its ranking.
    context |= _form_context(visit, posts_filter)
    return visit.render("explorer/page", context, status=200 if "posts" in context else 422)


@page("GET")
def count_fragment(visit: Visit) -> HttpResponseBase:
    posts_filter = _build_filter(visit, "show")
    with time_limit():
        total = Total(MatchingTopics(posts_filter).count() if shows_topics(visit) else posts_filter.count())
    return visit.render("explorer/count", {"total": total, "shows_topics": shows_topics(visit)})


@page("GET")
def stats_fragment(visit: Visit) -> HttpResponseBase:
    with time_limit():
        stats = _compute_stats(visit, _build_filter(visit, "show"))
    context = {"total": Total(stats.count), "stats": results.stats_context(visit, stats) if stats.count else None}
    return visit.render("explorer/totals", context | {"shows_topics": shows_topics(visit)})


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


def _search(visit: Visit) -> PostsFilter:
    text = _query_text(visit)
    query = parse_search(text, visit.guardian)
    return PostsFilter(text if query == parse(text) else query, visit.guardian)


def _apply_changes(posts_filter: PostsFilter, changes: dict[str, str]) -> Query:
    """Emptying the keywords also resets a ranked order, which would have nothing to rank by."""
    query = apply_controls(posts_filter.query, changes, posts_filter.guardian)
    if changes.get("keywords") == "" and PostsFilter(query, posts_filter.guardian).resolution.lacks_signals:
        return apply_controls(query, {"order": ""}, posts_filter.guardian)
    return query


def _form_context(visit: Visit, posts_filter: PostsFilter) -> dict[str, Any]:
    text = _query_text(visit).replace("\0", "\ufffd")
    has_words = not posts_filter.errors and posts_filter.query != parse(text)
    # What is saved, exported or put in a workflow must be in the language.
    query_text = str(posts_filter.query) if has_words else text
    return {
        "section": "explorer",
        "text": text,
        "query_text": query_text,
        "query_link": has_words and explorer_url(visit, q=query_text),
        "shows_topics": shows_topics(visit),
        "posts_link": visit.url("explorer", q=text),
        "topics_link": visit.url("explorer", q=text, show="topics"),
        "errors": _with_fix_links(visit, merge_word_errors(posts_filter.errors, _query_text(visit))),
        "warnings": _with_fix_links(visit, posts_filter.warnings),
        "controls": build_controls(posts_filter.query, visit.guardian, changed_controls(visit.request.GET)),
        "examples": {} if _query_text(visit) else _example_links(visit),
        "saved_filters": [
            (saved.name, explorer_url(visit, q=saved.query))
            for saved in visit.guardian.saved_filters().order_by("-updated_at")[:8]
        ],
    }


def _example_links(visit: Visit) -> dict[str, str]:
    return {
        example.label: visit.url("explorer", q=str(example.query), show="topics" if example.shows_topics else None)
        for example in list_examples(visit.guardian)
    }


def _with_fix_links(visit: Visit, problems: list[Problem]) -> list[dict[str, Any]]:
    return [
        problem | {"link": problem["fixed_query"] and explorer_url(visit, q=problem["fixed_query"])}
        for problem in serialize_with_fixes(problems, _query_text(visit))
    ]


def _build_filter(visit: Visit, *other_parameters: str) -> PostsFilter:
    refuse_unknown("parameter", visit.request.GET, ["q", "as", *other_parameters])
    return _search(visit)


def _read_page(visit: Visit, posts_filter: PostsFilter) -> tuple[list[dict[str, Any]], str | None]:
    """The posts to show, which for topics are their first matches, and the next cursor."""
    cursor = visit.request.GET.get("cursor")
    if shows_topics(visit):
        topics = MatchingTopics(posts_filter).page(PAGE_SIZE, cursor)
        return results.add_highlights(results.topics_context(visit, topics.topics), posts_filter), topics.next_cursor
    posts = posts_filter.page(PAGE_SIZE, cursor)
    return results.add_highlights(results.posts_context(visit, posts.posts), posts_filter), posts.next_cursor


def _count_topics(posts_filter: PostsFilter, known: Total, budget: TimeBudget) -> Total:
    count = None if known.is_exact else budget.attempt(MatchingTopics(posts_filter).count)
    return known if count is None else Total(count)


def _compute_stats(visit: Visit, posts_filter: PostsFilter) -> Stats:
    """The chart and the facets count posts. Beside a list of topics, `max_results:` is no limit on those."""
    return compute_stats(posts_filter.without_limit() if shows_topics(visit) else posts_filter)


def _stats_context(visit: Visit, posts_filter: PostsFilter, total: Total, budget: TimeBudget) -> dict[str, Any]:
    """The chart and facets if they fit the time budget, else the URLs from which the browser fetches them."""
    if total == Total(0):
        return {}
    is_worth_trying = total.is_exact and (total.count <= MAX_EXACT_COUNT or not budget.has_deadline)
    if is_worth_trying and (stats := budget.attempt(lambda: _compute_stats(visit, posts_filter))):
        return {"stats": results.stats_context(visit, stats)}
    text = _query_text(visit)
    return {
        "pending": {
            "count": None if total.is_exact else explorer_url(visit, "explorer-count", q=text),
            "stats": explorer_url(visit, "explorer-stats", q=text),
            "page": explorer_url(visit, q=text, cursor=visit.request.GET.get("cursor"), totals="wait"),
        }
    }


def _posts_context(visit: Visit, posts: list[dict[str, Any]], next_cursor: str | None) -> dict[str, Any]:
    text, cursor = _query_text(visit), visit.request.GET.get("cursor")
    return {
        "posts": posts,
        "next_link": next_cursor and explorer_url(visit, q=text, cursor=next_cursor),
        "first_link": cursor and explorer_url(visit, q=text),
        "export_links": {
            label: visit.url("explorer-export", q=text, format=name) for name, label in _EXPORT_FORMATS.items()
        },
        "is_empty_forum": not posts and _is_forum_empty(visit),
    }


def _is_forum_empty(visit: Visit) -> bool:
    """Only the posts that the caller may see count, so the answer reveals no hidden ones."""
    return visit.caller.access.forum.imported_at is None and not visit.caller.posts().exists()
