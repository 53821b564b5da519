"""The tables of workflows, their triggers and their runs."""

from postsfilter_workflows.models.approvals import Approval
from postsfilter_workflows.models.pictures import Picture
from postsfilter_workflows.models.runs import (
    ACTIVE,
    RETRYABLE,
    UNFINISHED,
    Effect,
    Heartbeat,
    ItemChunk,
    NodeRun,
    Run,
    Status,
)
from postsfilter_workflows.models.triggers import Match, Trigger
from postsfilter_workflows.models.workflows import Version, Workflow
