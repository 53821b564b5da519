"""The pages of reports, for admins only."""

from typing import Any
from zoneinfo import available_timezones

from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from postsfilter import conf
from postsfilter.errors import Conflict, PostsFilterError
from postsfilter.web import KEPT, Visit
from postsfilter_reports import stored
from postsfilter_reports.models import Report
from postsfilter_reports.stored.workflow import describe_editor_changes, has_unpublished_changes, read_settings
from postsfilter_reports.web.forms import ReportForm
from postsfilter_workflows.nodes.writing import WriteOperation
from postsfilter_workflows.services import runs, workflows
from postsfilter_workflows.services.exposure import find_exposures
from postsfilter_workflows.web.decorators import admin_page

_LATEST_RUNS = 10


def lacks_model() -> bool:
    return not (conf.setting("POSTSFILTER_LLM_MODEL") or conf.setting("POSTSFILTER_LLM_MODELS"))


@admin_page("GET")
def report_list(visit: Visit) -> HttpResponseBase:
    reports = Report.objects.select_related("workflow__published").order_by("workflow__key")
    context = {
        "section": "reports",
        "lacks_model": lacks_model(),
        "reports": {report: problem_messages(report) for report in reports},
        "exposures": list(find_exposures(visit.caller)),
    }
    return visit.render("reports/list", context)


@admin_page("GET", "POST")
def report_form(visit: Visit, report_id: int | None = None) -> HttpResponseBase:
    report = None if report_id is None else visit.caller.get(Report.objects.all(), report_id)
    data = visit.request.POST
    if visit.request.method != "POST":
        return _form_page(visit, report, ReportForm(initial=_initial(report)))
    if report and (response := _act_without_saving(report, data)):
        return response
    form = ReportForm(data, _initial(report))
    if not form.is_valid():
        return _form_page(visit, report, form)
    try:
        saved = _save(visit, report, form)
    except PostsFilterError as error:
        if report and stored.is_stale(report, form.cleaned_data["revision"]):
            return _stale_page(visit, report.pk)
        form.add_save_errors(error)
        return _form_page(visit, report, form)
    if "preview" in data or "run" in data:
        return redirect("postsfilter_workflows:run", stored.start(saved, dry_run="preview" in data).pk)
    return redirect("postsfilter_reports:report", saved.pk)


def _act_without_saving(report: Report, data: QueryDict) -> HttpResponseBase | None:
    if "delete" in data:
        workflows.delete(report.workflow_id)
        return redirect("postsfilter_reports:list")
    if "pause" in data or "resume" in data:
        workflows.set_paused(report.workflow_id, "pause" in data)
        return redirect(reverse("postsfilter_reports:report", args=[report.pk]) + KEPT)
    if "run_version" in data:
        if data["run_version"] != str(report.version):
            raise Conflict("The report has changed since this preview. Preview it again, or run it from its own page.")
        return redirect("postsfilter_workflows:run", stored.start(report, dry_run=False).pk)
    return None


def _initial(report: Report | None) -> dict[str, Any]:
    return (
        read_settings(report) | {"revision": report.workflow.revision}
        if report
        else WriteOperation.initial_parameters()
    )


def _save(visit: Visit, report: Report | None, form: ReportForm) -> Report:
    if report and describe_editor_changes(report) and not form.cleaned_data["discard_changes"]:
        raise Conflict(
            "Saving would discard changes that were made in the workflow's editor. Tick"
            f" “{form['discard_changes'].label}”, or make your change in the editor."
        )
    return stored.save(form.settings, report, visit.request.user)


def _stale_page(visit: Visit, report_id: int) -> HttpResponseBase:
    """The form after a conflict: the user's input beside what is stored. Saving it again overwrites that."""
    report, data = visit.caller.get(Report.objects.all(), report_id), visit.request.POST.copy()
    data["revision"] = str(report.workflow.revision)
    # The editor's changes may no longer be the ones that the user agreed to discard.
    data.pop("discard_changes", None)
    return _form_page(visit, report, ReportForm(data, _initial(report)), is_stale=True)


def _form_page(visit: Visit, report: Report | None, form: ReportForm, is_stale: bool = False) -> HttpResponseBase:
    context = {
        "section": "reports",
        "lacks_model": lacks_model(),
        "report": report,
        "form": form,
        "is_stale": is_stale,
        "zones": sorted(available_timezones()),
    }
    if report:
        context |= {
            "coverage": stored.describe_coverage(runs.runnable(report.workflow)[0], timezone.now()),
            "problems": () if form.errors else problem_messages(report),
            "editor_changes": describe_editor_changes(report),
            "is_unpublished": has_unpublished_changes(report),
            "history": report.workflow.runs.order_by("-id")[:_LATEST_RUNS],
        }
    return visit.render("reports/report", context, status=409 if is_stale else 400 if form.errors else 200)


def problem_messages(report: Report) -> list[str]:
    return list(map(ReportForm().format_problem, stored.find_problems(report)))
