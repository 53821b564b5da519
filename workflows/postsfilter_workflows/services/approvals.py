"""Requests for approval: what each shows, who may see it, and deciding it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from postsfilter.db import in_ids
from postsfilter.errors import Conflict, NotAllowed, PostsFilterError
from postsfilter.models import Member, Membership
from postsfilter.permissions import Guardian
from postsfilter.results import format_time
from postsfilter_workflows.definitions.definition import Node, read_definition
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import UNFINISHED, Approval, NodeRun, Status
from postsfilter_workflows.nodes import Context, Json
from postsfilter_workflows.nodes.pauses import APPROVAL_TYPE, APPROVED, ApprovalNeeded
from postsfilter_workflows.nodes.registry import get_node_type
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.items import encode
from postsfilter_workflows.runtime.post_reads import PostReads
from postsfilter_workflows.runtime.sizes import SizeLimit
from postsfilter_workflows.services.approval_graph import covered_nodes, later_nodes
from postsfilter_workflows.services.parameters import ParameterEvaluator
from postsfilter_workflows.services.redaction import without_secrets
from postsfilter_workflows.services.withholding import WITHHELD, withheld_nodes

_MAX_MB = 5
_NOT_READABLE = "This is not shown, because the run has read something that you may not read."


def prepare(context: Context, request: ApprovalNeeded) -> Approval:
    """Work out now what each covered node will do with each item."""
    approval, limit = request.approval, SizeLimit(f"One page can show {_MAX_MB} MB for approval.", _MAX_MB * 2**20)
    approval.secret_mark, approval.values = context.secret_mark, {}
    for node in covered_nodes(context.definition, context.node.name):
        try:
            values = list(_evaluate(context.on_behalf_of(node), limit))
        except PostsFilterError as error:
            raise NodeError(f"Nobody was asked, because {node.name} would fail. {error}") from None
        # As text, because PostgreSQL's JSON would reorder a dictionary, and cannot hold every character.
        approval.values[node.name] = encode(values).decode()
    return approval


def _evaluate(context: Context, limit: SizeLimit) -> Iterator[Json]:
    operation, parameters = get_node_type(context.node).get_operation(context.node)
    evaluator = ParameterEvaluator(context, operation)
    with evaluator.sandboxes:
        for index, item in enumerate(context.items()):
            context.index, context.item = index, item
            limit.count(values := evaluator.evaluate())
            operation.read(context.node, parameters | values, evaluator.expressions).predict_audience(
                context.earlier_sources
            )
            yield values


def approved_values(context: Context) -> list[Json] | None:
    """For a node that an approval covers, the values that were approved for each item."""
    for connection in () if context.dry_run else context.definition.incoming(context.node.name):
        if context.definition.by_name[connection.source].type == APPROVAL_TYPE and connection.output in (
            None,
            APPROVED,
        ):
            approval = Approval.objects.filter(node_run=context.ancestors.get(connection.source)).first()
            if approval and (stored := approval.values.get(context.node.name)):
                return list(json.loads(stored.replace(approval.secret_mark, context.secret_mark)))
    return None


def all_approvals() -> QuerySet[Approval]:
    return Approval.objects.select_related("node_run__run").defer("values")


def list_open(guardian: Guardian) -> list[Approval]:
    """The requests that this actor may open, oldest first. An admin may look at any."""
    waiting = all_approvals().filter(is_approved=None, node_run__status=Status.WAITING).order_by("id")
    group_ids = _own_group_ids(guardian)
    return [each for each in waiting if is_open(each) and (guardian.is_admin or _is_named(each, guardian, group_ids))]


def get_approval(guardian: Guardian, approval_id: int) -> Approval:
    approval = guardian.get(all_approvals(), approval_id)
    if not (guardian.is_admin or may_decide(approval, guardian)):
        raise guardian.not_found("approval", approval_id)
    return approval


def is_open(approval: Approval) -> bool:
    row = approval.node_run
    is_waiting = row.status == Status.WAITING and row.run.status in UNFINISHED
    return approval.is_approved is None and is_waiting and row.wake_at is not None and row.wake_at > timezone.now()


def may_decide(approval: Approval, guardian: Guardian) -> bool:
    return _is_named(approval, guardian, _own_group_ids(guardian))


def _own_group_ids(guardian: Guardian) -> set[int]:
    own = Membership.objects.filter(member=guardian.member, group__deleted=False) if guardian.member else None
    return set() if own is None else set(own.values_list("group_id", flat=True))


def _is_named(approval: Approval, guardian: Guardian, group_ids: set[int]) -> bool:
    member = None if guardian.access.is_suspended else guardian.member
    is_named = member is not None and (member.pk in approval.member_ids or not group_ids.isdisjoint(approval.group_ids))
    return is_named or (approval.allows_admins and guardian.is_admin)


def list_approvers(approval: Approval) -> list[Any]:
    """The logins of those who may decide."""
    in_groups = Membership.objects.filter(in_ids("group_id", approval.group_ids)).values("member_id")
    named = in_ids("id", approval.member_ids) | Q(pk__in=in_groups)
    members = Member.objects.filter(named | Q(admin=True) if approval.allows_admins else named, user__isnull=False)
    users = [member.user for member in members.select_related("user")]
    if approval.allows_admins:
        users += [user for user in get_user_model()._default_manager.iterator() if getattr(user, "is_superuser", False)]
    return [user for user in dict.fromkeys(users) if may_decide(approval, Guardian(user).snapshot())]


def explain_hidden(approval: Approval, guardian: Guardian) -> str | None:
    """Say why this actor may not see what is asked, if so. They may then reject it, but not approve it."""
    run = approval.node_run.run
    earlier = list(run.nodes.filter(name__in=read_definition(run.definition).ancestors(approval.node_run.name)))
    if withheld_nodes(run, earlier):
        return WITHHELD
    sources = {(kind, key) for row in earlier for kind, key in row.sources}
    has_moved = PostReads(*map(PostReads.from_node_run, earlier)).any_more_private()
    return (
        None
        if audience.may_read(guardian, sources) and not (has_moved and not guardian.access.is_operator)
        else _NOT_READABLE
    )


def describe(approval: Approval, guardian: Guardian) -> Json:
    row, run, hidden = approval.node_run, approval.node_run.run, explain_hidden(approval, guardian)
    ending = "expired" if row.wake_at and row.wake_at <= timezone.now() else "cancelled"
    states = {True: "approved", False: "rejected", None: "open" if is_open(approval) else ending}
    definition = read_definition(without_secrets(run.definition))
    return {
        "id": approval.pk,
        "workflow": definition.name,
        "run_id": run.pk,
        "state": states[approval.is_approved],
        "decided_by": approval.decided_by or None,
        "expires_at": format_time(row.wake_at) if row.wake_at and is_open(approval) else None,
        "may_decide": may_decide(approval, guardian),
        "withheld": hidden,
        "question": None if hidden else approval.question,
        "actions": []
        if hidden
        else [each for node in covered_nodes(definition, row.name) for each in _actions(approval, node)],
        "later_nodes": [node.name for node in later_nodes(definition, row.name)],
    }


def _actions(approval: Approval, node: Node) -> Iterator[Json]:
    """What a node will do for each item, with every parameter as the node will have it."""
    node_type = get_node_type(node)
    operation, parameters = node_type.get_operation(node)
    defaults = {name: field.default for name, field in operation.model_fields.items() if not field.is_required()}
    stored = re.sub(rf"{approval.secret_mark}\w+?{approval.secret_mark}", "[secret]", approval.values[node.name])
    for values in json.loads(stored):
        given = defaults | parameters | values
        yield {
            "node": node.name,
            "type": node_type.name,
            "operation": node.parameters.get("operation"),
            "parameters": {name: given[name] for name in operation.model_fields if name in given},
        }


def decide(guardian: Guardian, approval_id: int, is_approved: bool) -> Approval:
    approval = get_approval(guardian, approval_id)
    if not may_decide(approval, guardian):
        raise NotAllowed("Only those whom the workflow names may decide this.")
    if is_approved and (hidden := explain_hidden(approval, guardian)):
        raise NotAllowed(f"{hidden} You can only reject it.")
    user = guardian.access.identity.user
    name = guardian.member.username if guardian.member else user.get_username() if user else str(guardian)
    with transaction.atomic():
        # The lock keeps the decision apart from another, from its expiry and from a cancellation.
        list(NodeRun.objects.select_for_update().filter(pk=approval.node_run_id))
        if not is_open(approval := guardian.get(all_approvals(), approval_id)):
            raise Conflict("Nothing was done, because this had been decided, had expired or had been cancelled.")
        approval.is_approved, approval.decided_by, approval.decided_at = is_approved, name, timezone.now()
        approval.save(update_fields=["is_approved", "decided_by", "decided_at"])
        NodeRun.objects.filter(pk=approval.node_run_id).update(wake_at=approval.decided_at)
    return approval
