"""The pages of research and reports, for admins only."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect
from rest_framework import serializers

from postsfilter import markup
from postsfilter.errors import PostsFilterError
from postsfilter.language import InvalidFilter
from postsfilter.web.pages import Visit
from postsfilter_reports import bodies, questions, research, stored
from postsfilter_reports.api import start_report
from postsfilter_reports.models import Report
from postsfilter_workflows import library, runs
from postsfilter_workflows.models import UNFINISHED
from postsfilter_workflows.web import admin_page

_KINDS = {serializers.BooleanField: "checkbox", serializers.ChoiceField: "select", serializers.ListField: "lines"}


@admin_page("GET", "POST")
def research_form(visit: Visit) -> HttpResponseBase:
    form = visit.request.POST
    context: dict[str, Any] = {
        "section": "research",
        "form": form.dict(),
        "earlier": research.all_runs().order_by("-id")[:10],
    }
    try:
        if "translate" in form:
            suggested = context["suggested"] = questions.suggest_query(form.get("question", ""))
            context["form"] |= {"query": suggested["query"], "goals": form.get("goals") or form["question"]}
        elif form:
            given = {name: form[name] for name in ("query", "goals", "actor", "max_posts") if form.get(name)}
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
    return visit.render(
        "reports/list",
        {"section": "reports", "reports": Report.objects.select_related("workflow").order_by("workflow__key")},
    )


@admin_page("GET", "POST")
def report_form(visit: Visit, report_id: int | None = None) -> HttpResponseBase:
    report = None if report_id is None else visit.caller.get(Report.objects.all(), report_id)
    form, fields = visit.request.POST, bodies.ReportBody().fields
    values, error = report.settings if report else {}, ""
    if report and "delete" in form:
        library.delete(report.workflow_id)
        return redirect("postsfilter_reports:list")
    if form:
        values = {name: form[name].strip() for name in map(str, fields) if form.get(name, "").strip()}
        values |= {
            name: [*filter(str.strip, text.splitlines())]
            for name, text in values.items()
            if _KINDS.get(type(fields[name])) == "lines"
        }
        try:
            report = stored.save(bodies.validated(bodies.ReportBody, values), report, visit.request.user)
            if "preview" in form or "run" in form:
                return redirect("postsfilter_workflows:run", start_report(report, "preview" in form).pk)
            return redirect("postsfilter_reports:report", report.pk)
        except PostsFilterError as refusal:
            error = str(refusal)
    shown = [
        {
            "name": name,
            "field": field,
            "kind": _KINDS.get(type(field), name),
            "value": values.get(name, "" if field.default is serializers.empty else field.default),
        }
        for name, field in fields.items()
    ]
    history = report.workflow.runs.order_by("-id")[:20] if report else ()
    context = {"section": "reports", "report": report, "fields": shown, "error": error, "history": history}
    return visit.render("reports/report", context, status=400 if error else 200)
