"""A stored report. Saving one publishes the workflow that runs it."""

from itertools import pairwise
from typing import Any

from postsfilter import conf
from postsfilter.database import writing
from postsfilter.errors import InvalidInput
from postsfilter_reports.models import Report
from postsfilter_reports.nodes.report import Report as ReportNode
from postsfilter_workflows import library
from postsfilter_workflows.definition import Definition, read_definition

DELIVERIES = {"topic": "A new topic", "reply": "A reply", "email": "E-mail"}


def save(settings: dict[str, Any], report: Report | None = None, owner: Any = None) -> Report:
    definition = _workflow_of(settings)
    with writing():
        workflow = library.save_draft(report.workflow_id, definition) if report else library.create(definition, owner)
        was_paused = workflow.paused
        library.publish(workflow.pk)
        library.set_paused(workflow.pk, was_paused)
        return Report.objects.update_or_create(workflow=workflow, defaults={"settings": settings})[0]


def _workflow_of(settings: dict[str, Any]) -> Definition:
    title, text = f"{settings['name']}, {{{{ run.date }}}}", "{{ json.text }}"
    if "{{" in settings["name"]:
        raise InvalidInput("A report's name cannot hold {{.")
    kind, delivery = {
        "topic": (
            "action:topic",
            {"operation": "create", "title": title, "raw": text, "category": settings.get("category")},
        ),
        "reply": ("action:create_post", {"topic_id": settings.get("topic_id"), "raw": text}),
        "email": ("action:email", {"to": settings.get("recipients"), "subject": title, "body": text}),
    }[settings["deliver"]]
    chosen = {name: value for name, value in settings.items() if name in ReportNode.model_fields}
    nodes: list[dict[str, Any]] = [
        {"name": "Schedule", "type": "trigger:schedule", "parameters": {"cron": settings["cron"]}},
        {"name": "Refresh", "type": "action:refresh_forum", "timeout_seconds": 3_600, "retries": 2},
        {"name": "Report", "type": "action:report", "parameters": chosen, "timeout_seconds": 3_600, "retries": 1},
        {
            "name": "Deliver",
            "type": kind,
            "parameters": delivery | {"allow_wider_audience": settings.get("allow_wider_audience")},
        },
    ]
    connections = [{"from": first["name"], "to": second["name"]} for first, second in pairwise(nodes)]
    about = {
        "name": settings["name"],
        "description": "Made from a report. Saving the report overwrites changes made here.",
    }
    return read_definition(
        {
            "format": 1,
            **about,
            "timezone": settings.get("timezone") or str(conf.time_zone()),
            "nodes": nodes,
            "connections": connections,
        }
    )
