"""The tables of workflows, their triggers and their runs."""

from postsfilter_workflows.models.runs import RETRYABLE, UNFINISHED, Effect, Heartbeat, ItemChunk, NodeRun, Run, Status
from postsfilter_workflows.models.triggers import PostEvent, Trigger
from postsfilter_workflows.models.workflows import Version, Workflow
