"""The Wait and Ask for approval nodes. Each suspends its run, and passes its items on unchanged when it is woken."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import islice

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import field_validator

from postsfilter.language import BadValue, fold, parse_date, quote
from postsfilter.models import Group, Member
from postsfilter.permissions import Guardian
from postsfilter.results import format_time
from postsfilter_workflows.definitions.schedules import read_interval
from postsfilter_workflows.errors import Suspended
from postsfilter_workflows.models import Approval
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, Operation, Review, parameter

APPROVAL_TYPE, APPROVED = "action:approval", "approved"
MAX_WAIT = timedelta(days=366)
MAX_APPROVAL_ITEMS = 200
_TOO_LONG = f"A run may wait for at most {MAX_WAIT.days} days"


def _check_duration(text: str) -> str:
    if text and read_interval(text) > MAX_WAIT:
        raise ValueError(_TOO_LONG)
    return text


class Wait(Operation):
    runs_for_each = "input"

    duration: str = parameter("", "How long, such as `30 minutes` or `2 days`.")
    until: str = parameter("", "Instead: a time, such as `2027-01-04 09:00` or `@today+1d`.", max_length=200)

    _validate = field_validator("duration")(_check_duration)

    def review(self, review: Review) -> None:
        if (self.duration == "") == (self.until == ""):
            review.error("duration", "Give either duration or until.")
        elif self.until:
            with review.catching("until"):
                self._find_end(timezone.now(), review.timezone)

    def _find_end(self, now: datetime, zone: tzinfo) -> datetime:
        if not (self.duration or self.until):
            raise NodeError("Its expression gave no time to wait for.")
        try:
            end = now + read_interval(self.duration) if self.duration else parse_date(self.until, now, zone)
        except BadValue as error:
            raise NodeError(str(error)) from None
        if end - now > MAX_WAIT:
            raise NodeError(f"{_TOO_LONG}.")
        return end

    def run(self, context: Context) -> Iterator[Json]:
        if not context.has_waited and next(context.items(), None):
            end = self._find_end(now := timezone.now(), context.timezone)
            if end <= now:
                context.warn(f"{format_time(end)} has passed, so it did not wait.")
            elif context.dry_run:
                context.log(f"Dry run: a real run would wait until {format_time(end)}.")
            else:
                raise Suspended(end)
        yield from (item["json"] for item in context.items())


@dataclass(eq=False)
class ApprovalNeeded(Suspended):
    until: datetime
    # Unsaved, and without the values that it is to show.
    approval: Approval


class AskForApproval(Operation):
    """The items go on as `approved` or as `rejected`, all together. The page shows what each node that is connected to
    `approved` will write or send, and those nodes then use exactly that.
    """

    runs_for_each = "input"
    review_reads_forum = True

    question: str = parameter("Should this go ahead?", "What the page asks.", min_length=1, max_length=1_000)
    approvers: Names = parameter([], "These members may decide.", widget="member")
    approver_groups: Names = parameter([], "The members of these groups may decide.", widget="group")
    admins: bool = parameter(False, "Any admin may decide.", widget="fixed")
    expires_after: str = parameter(
        "7 days", "Without a decision by then, it is rejected.", widget="fixed", min_length=1
    )

    _validate = field_validator("expires_after")(_check_duration)

    def review(self, review: Review) -> None:
        if self.approvers == self.approver_groups == [] and not self.admins:
            review.error("approvers", "Name a member or a group, or let admins decide.")
        system = Guardian.for_username("system").snapshot()
        with review.catching("approvers"):
            _find_ids(system.members(), self.approvers or [], "member")
        with review.catching("approver_groups"):
            _find_ids(system.groups(), self.approver_groups or [], "group")

    def run(self, context: Context) -> Iterator[tuple[str, Json]]:
        if not (count := sum(1 for _ in islice(context.items(), MAX_APPROVAL_ITEMS + 1))):
            return
        if count > MAX_APPROVAL_ITEMS:
            raise NodeError(f"One decision may cover {MAX_APPROVAL_ITEMS} items. Put a Limit node before this one.")
        if context.has_waited:
            is_approved = _read_decision(context)
        elif not context.dry_run:
            raise ApprovalNeeded(timezone.now() + read_interval(self.expires_after), self._build_request())
        else:
            self._build_request()
            context.log("Dry run: nobody is asked, and the items go on as approved.")
            is_approved = True
        yield from ((APPROVED if is_approved else "rejected", item["json"]) for item in context.items())

    def _build_request(self) -> Approval:
        system = Guardian.for_username("system").snapshot()
        member_ids = _find_ids(system.members(), self.approvers, "member")
        group_ids = _find_ids(system.groups(), self.approver_groups, "group")
        if not (member_ids or group_ids or self.admins):
            raise NodeError("Its expression gave nobody to ask.")
        return Approval(question=self.question, member_ids=member_ids, group_ids=group_ids, allows_admins=self.admins)


def _find_ids(rows: QuerySet[Member] | QuerySet[Group], names: list[str], kind: str) -> list[int]:
    keys = {name: fold(name.removeprefix("@")) for name in names}
    ids = dict(rows.filter(key__in=keys.values()).values_list("key", "id"))
    for name, key in keys.items():
        if key not in ids:
            raise NodeError(f"No {kind} is called {quote(name)}.")
    return sorted(ids.values())


def _read_decision(context: Context) -> bool:
    approval = Approval.objects.defer("values").get(node_run__run=context.run, node_run__name=context.node.name)
    context.summary |= {"approved": bool(approval.is_approved), "decided_by": approval.decided_by or None}
    if approval.is_approved is None:
        context.warn("Nobody decided in time, so it was rejected.")
    else:
        context.log(f"{'Approved' if approval.is_approved else 'Rejected'} by {approval.decided_by}.")
    return bool(approval.is_approved)


NODE_TYPES = [
    NodeType("action:wait", "Wait", "Lets the run sleep until a time. It holds no worker meanwhile.", Wait),
    NodeType(
        APPROVAL_TYPE,
        "Ask for approval",
        "Waits until a person has seen what will be posted, and has approved or rejected it.",
        AskForApproval,
        outputs=(APPROVED, "rejected"),
    ),
]
