"""The pages on which a person approves or rejects what a run would do. They are for anyone whom a workflow names."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from postsfilter.content import TooComplex, cook
from postsfilter.errors import Conflict, InvalidInput
from postsfilter.permissions import Guardian
from postsfilter.web import Visit, page
from postsfilter_workflows.nodes import Json, Operation
from postsfilter_workflows.nodes.registry import node_types
from postsfilter_workflows.services import approvals
from postsfilter_workflows.services.labels import get_label

_DECISIONS = {"approve": True, "reject": False}


@page("GET", needs_login=True)
def approval_list(visit: Visit) -> HttpResponseBase:
    return visit.render("workflows/approvals", {"section": "approvals", "approvals": approvals.list_open(visit.caller)})


@page("GET", "POST", needs_login=True)
def approval(visit: Visit, approval_id: int) -> HttpResponseBase:
    refusal = None
    if visit.request.method == "POST":
        if (decision := visit.request.POST.get("decision")) not in _DECISIONS:
            raise InvalidInput("Choose Approve or Reject.")
        try:
            approvals.decide(visit.caller, approval_id, _DECISIONS[decision])
            return redirect("postsfilter_workflows:approval", approval_id)
        except Conflict as error:
            refusal = error
    found = approvals.get_approval(visit.caller, approval_id)
    described = approvals.describe(found, visit.caller)
    context = {
        "section": "approvals",
        "approval": described,
        "expires_at": found.node_run.wake_at,
        "actions": [_show_action(action, visit.caller) for action in described["actions"]],
        "others": [each for each in approvals.list_open(visit.caller) if each.pk != found.pk],
        "refusal": refusal,
    }
    return visit.render("workflows/approval", context, 409 if refusal else 200)


def _show_action(action: Json, guardian: Guardian) -> Json:
    node_type = node_types()[action["type"]]
    operation = node_type.operations_by_name[action["operation"] or ""]
    heading = f"{node_type.label}: {action['operation'].replace('_', ' ')}" if action["operation"] else node_type.label
    return {"heading": heading, "node": action["node"], "rows": list(_rows(action["parameters"], operation, guardian))}


def _rows(parameters: Json, operation: type[Operation], guardian: Guardian) -> Iterator[Json]:
    # The text comes last, below what says where it goes.
    for name, value in sorted(parameters.items(), key=lambda pair: operation.get_widget(pair[0]) == "markdown"):
        if value is None or value is False or value in ("", [], {}):
            continue
        row: Json = {"label": get_label(name), "text": _as_text(value)}
        if operation.get_widget(name) == "markdown":
            with suppress(TooComplex):
                row["cooked"] = cook(row["text"])
        elif name in ("topic_id", "post_id") and row["text"].isdecimal() and len(row["text"]) < 19:
            column = "topic_id" if name == "topic_id" else "pk"
            posts = guardian.posts().filter(**{column: int(row["text"])}).select_related("topic")
            row["post"] = posts.order_by("number").first()
            row["label"] = name.removesuffix("_id").capitalize()
        yield row


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
