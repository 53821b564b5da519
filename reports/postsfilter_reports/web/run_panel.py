"""What a run's page adds for a run of a report, or for research."""

from typing import Any

from postsfilter.web import Visit
from postsfilter_reports import research, stored
from postsfilter_reports.models import Report
from postsfilter_reports.web.reports import problem_messages
from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run, Status


def run_panel(visit: Visit, run: Run) -> tuple[str, dict[str, Any]] | None:
    if run.workflow_id is None:
        return ("reports/research_panel", {"run": run}) if research.all_runs().filter(pk=run.pk).exists() else None
    report = Report.objects.filter(workflow=run.workflow_id).first()
    if report is None:
        return None
    may_run = run.dry_run and run.status == Status.SUCCESS and run.version == report.version
    return "reports/run_panel", {
        "report": report,
        "coverage": stored.describe_coverage(read_definition(run.definition), run.now),
        "may_run": may_run,
        "problems": problem_messages(report) if may_run else (),
    }
