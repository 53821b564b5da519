"""A stored report's settings as a form: how it is laid out, read, and told what is wrong."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rest_framework import serializers

from postsfilter.language import Problem
from postsfilter_reports.bodies import ReportBody
from postsfilter_workflows.errors import Flaw

_SECTIONS = {
    "Name and schedule": ("name", "cron", "period", "timezone"),
    "Posts": ("categories", "exclude_categories", "tags", "exclude_tags", "query", "actor_username"),
    "Summary": ("instructions", "priority_groups", "sample_size", "tokens_per_post", "model"),
    "Delivery": ("deliver_as", "category", "topic_id", "recipients", "include_empty", "allow_wider_audience"),
}
_KINDS = {serializers.BooleanField: "checkbox", serializers.ChoiceField: "select", serializers.ListField: "lines"}
# Parameters of the workflow's nodes that the form calls otherwise.
_SETTING_OF = {"to": "recipients", "title": "name", "subject": "name"}


def sections(values: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    fields = ReportBody().fields

    def shown(name: str) -> dict[str, Any]:
        field = fields[name]
        default = "" if field.default is serializers.empty else field.default
        return {"name": name, "field": field, "kind": _KINDS.get(type(field), name), "value": values.get(name, default)}

    return {heading: list(map(shown, names)) for heading, names in _SECTIONS.items()}


def read(form: Mapping[str, Any]) -> dict[str, Any]:
    """What is left empty is not given."""
    values: dict[str, Any] = {}
    for name, field in ReportBody().fields.items():
        if text := form.get(name, "").strip():
            is_list = isinstance(field, serializers.ListField)
            values[name] = [*filter(str.strip, text.splitlines())] if is_list else text
    return values


def worded(problem: Problem) -> str:
    """By the form's label, not by the node and parameter that the setting became."""
    if not isinstance(problem, Flaw):
        return str(problem)
    field = ReportBody().fields.get(_SETTING_OF.get(problem.field or "", problem.field or ""))
    return str(replace(problem, node=None, field=None if field is None else str(field.label)))
