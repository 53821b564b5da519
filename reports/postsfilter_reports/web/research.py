"""The pages of research, for admins only."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from postsfilter.api import parse_path_id
from postsfilter.content import cook
from postsfilter.errors import PostsFilterError
from postsfilter.web import Visit
from postsfilter_reports import research
from postsfilter_reports.api import cancellation
from postsfilter_reports.research import questions
from postsfilter_reports.web.forms import ResearchForm
from postsfilter_reports.web.reports import lacks_model
from postsfilter_workflows.models import UNFINISHED, Run
from postsfilter_workflows.nodes.reading import public_actor
from postsfilter_workflows.services import restarts, runs
from postsfilter_workflows.web.decorators import admin_page

_EARLIER_PER_PAGE = 10
# This flag is in the session, not the URL, so that neither a link nor a reload can cause a call to the model.
_ASKS_AT_ONCE = "postsfilter_asks_at_once"


@admin_page("GET", "POST")
def research_form(visit: Visit) -> HttpResponseBase:
    request = visit.request
    if request.method != "POST":
        form = ResearchForm(initial=_initial(visit))
        return _form_page(visit, form, asks_at_once=request.session.pop(_ASKS_AT_ONCE, False))
    typed = {name: request.POST[name] for name in ResearchForm.base_fields if request.POST.get(name)}
    if "ask" in request.POST:
        request.session[_ASKS_AT_ONCE] = True
        return redirect(f"{reverse('postsfilter_reports:research')}?{urlencode(typed)}")
    if "translate" in request.POST:
        return _suggest(visit, typed)
    form = ResearchForm(request.POST)
    if form.is_valid():
        try:
            run = research.start(**form.settings | {"dry_run": "estimate" in request.POST})
            return redirect("postsfilter_reports:findings", run.pk)
        except PostsFilterError as refusal:
            form.add_save_errors(refusal)
    return _form_page(visit, form, errors=list(form.labelled_errors()))


def _initial(visit: Visit) -> dict[str, Any]:
    params = visit.request.GET
    if "from" in params:
        return research.get_parameters(visit.caller.get(research.all_runs(), parse_path_id(params["from"])))
    return params.dict()


def _suggest(visit: Visit, typed: dict[str, str]) -> HttpResponseBase:
    """Turn a question into a query, for a browser without JavaScript. With it, the page calls the API instead."""
    question = typed.get("question", "")
    try:
        query = cancellation.run_while_connected(partial(questions.suggest_query, question))["query"]
    except PostsFilterError as refusal:
        return _form_page(visit, ResearchForm(initial=typed), errors=[str(refusal)])
    return _form_page(visit, ResearchForm(initial={"goals": question, **typed, "query": query}), suggested=query)


def _form_page(visit: Visit, form: ResearchForm, **context: Any) -> HttpResponseBase:
    earlier = Paginator(research.all_runs().order_by("-id"), _EARLIER_PER_PAGE).get_page(visit.request.GET.get("page"))
    context |= {"section": "research", "form": form, "lacks_model": lacks_model(), "earlier": earlier}
    return visit.render("reports/research", context, status=400 if context.get("errors") else 200)


@admin_page("GET", "POST")
def findings(visit: Visit, run_id: int) -> HttpResponseBase:
    run = visit.caller.get(research.all_runs(), run_id)
    if visit.request.method != "POST":
        return _findings_page(visit, run)
    try:
        if "research" in visit.request.POST:
            run = research.start(**research.get_parameters(run))
        elif "restart" in visit.request.POST:
            run = restarts.restart(run)
        elif "retry" in visit.request.POST:
            runs.retry(run.pk)
        else:
            runs.cancel(run)
    except PostsFilterError as refusal:
        return _findings_page(visit, run, str(refusal))
    return redirect("postsfilter_reports:findings", run.pk)


def _findings_page(visit: Visit, run: Run, refusal: str = "") -> HttpResponseBase:
    details = research.describe(run)
    format_problem = ResearchForm().format_problem
    asked = details["asked"]
    explorer_params = {"q": asked.get("query", ""), "as": asked.get("actor_username") or public_actor()}
    context = {
        "section": "research",
        "run": run,
        "details": details,
        "answer": details["result"] and cook(details["result"]["text"]),
        "errors": [
            format_problem(error.removeprefix(f"{research.NODE_NAME}: "))
            for error in (refusal, details["error"])
            if error
        ],
        "warnings": list(map(format_problem, details["warnings"])),
        "is_unfinished": run.status in UNFINISHED,
        "has_outdated_posts": restarts.retry_advice(run).has_outdated_posts,
        "explorer_link": f"{reverse('postsfilter:explorer')}?{urlencode(explorer_params)}",
    }
    return visit.render("reports/findings", context, status=400 if refusal else 200)
