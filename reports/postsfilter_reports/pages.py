"""The pages of research and reports, for admins only."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter import conf, markup
from postsfilter.errors import InvalidParts, PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.web.pages import Visit
from postsfilter_reports import bodies, questions, research, stored
from postsfilter_reports import form as settings_form
from postsfilter_reports.models import Report
from postsfilter_workflows import library, runs
from postsfilter_workflows.exposure import exposures
from postsfilter_workflows.models import UNFINISHED
from postsfilter_workflows.web import admin_page


def _lacks_model() -> bool:
    return not (conf.setting("POSTSFILTER_LLM_MODEL") or conf.setting("POSTSFILTER_LLM_MODELS"))


def _flaws(report: Report) -> list[str]:
    return list(map(settings_form.worded, stored.flaws(report)))


@admin_page("GET", "POST")
def research_form(visit: Visit) -> HttpResponseBase:
    form = visit.request.POST
    context: dict[str, Any] = {
        "section": "research",
        "form": form.dict(),
        "lacks_model": _lacks_model(),
        "earlier": research.all_runs().order_by("-id")[:10],
    }
    try:
        if "translate" in form:
            suggested = context["suggested"] = questions.suggest_query(form.get("question", ""))
            context["form"] |= {"query": suggested["query"], "goals": form.get("goals") or form["question"]}
        elif form:
            given = {name: form[name] for name in ("query", "goals", "actor_username", "max_posts") if form.get(name)}
            run = research.start(**bodies.validated(bodies.ResearchBody, given | {"dry_run": "estimate" in form}))
            return redirect("postsfilter_reports:findings", run.pk)
    except (PostsFilterError, InvalidFilter) as error:
        context["error"] = str(error)
    return visit.render("reports/research", context, status=400 if "error" in context else 200)


@admin_page("GET", "POST")
def findings(visit: Visit, run_id: int) -> HttpResponseBase:
    run = visit.caller.get(research.all_runs(), run_id)
    if visit.request.method == "POST":
        runs.cancel(run)
        return redirect("postsfilter_reports:findings", run.pk)
    found = research.describe(run)
    answer = found["result"] and markup.cook(found["result"]["text"])
    return visit.render(
        "reports/findings",
        {"section": "research", "found": found, "answer": answer, "is_unfinished": run.status in UNFINISHED},
    )


@admin_page("GET")
def report_list(visit: Visit) -> HttpResponseBase:
    reports = Report.objects.select_related("workflow__published").order_by("workflow__key")
    context = {
        "section": "reports",
        "lacks_model": _lacks_model(),
        "reports": {report: _flaws(report) for report in reports},
        "exposures": list(exposures(visit.caller)),
    }
    return visit.render("reports/list", context)


@admin_page("GET", "POST")
def report_form(visit: Visit, report_id: int | None = None) -> HttpResponseBase:
    report = None if report_id is None else visit.caller.get(Report.objects.all(), report_id)
    form = visit.request.POST
    values, errors = report.settings if report else {}, []
    if report and "delete" in form:
        library.delete(report.workflow_id)
        return redirect("postsfilter_reports:list")
    if form:
        values = settings_form.read(form)
        try:
            report = stored.save(bodies.validated(bodies.ReportBody, values), report, visit.request.user)
            if "preview" in form or "run" in form:
                return redirect("postsfilter_workflows:run", stored.start(report, dry_run="preview" in form).pk)
            return redirect("postsfilter_reports:report", report.pk)
        except InvalidParts as refusal:
            errors = list(map(settings_form.worded, refusal.errors))
        except PostsFilterError as refusal:
            errors = [str(refusal)]
    context = {
        "section": "reports",
        "lacks_model": _lacks_model(),
        "report": report,
        "sections": settings_form.sections(values),
        "errors": errors,
        "flaws": _flaws(report) if report and not errors else (),
        "history": report.workflow.runs.order_by("-id")[:20] if report else (),
    }
    return visit.render("reports/report", context, status=400 if errors else 200)
