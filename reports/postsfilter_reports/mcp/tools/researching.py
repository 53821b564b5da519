"""The tool that asks the forum's own language model."""

import time
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from postsfilter_reports import research
from postsfilter_reports.mcp.memory import Memory
from postsfilter_reports.mcp.tools.base import QueryText, with_warnings
from postsfilter_workflows.definitions.definition import Definition
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import UNFINISHED, Run, Status
from postsfilter_workflows.services import runs

StartRun = Callable[[Definition, bool], Run]

_RESEARCH_SECONDS = 900


class Researching:
    def __init__(self, actor: str, start_run: StartRun, memory: Memory | None = None) -> None:
        self.actor, self.start_run, self.memory = actor, start_run, memory

    def research(
        self,
        query: QueryText,
        goals: Annotated[str, Field(description="What to find out.")],
        dry_run: Annotated[bool, Field(description="Only count the posts and tokens.")] = False,
    ) -> str:
        """Have the forum's own language model read up to 1,000 matching posts and answer. It can take minutes."""
        run = self.start_run(research.build_definition(query, goals, self.actor, dry_run), dry_run)
        deadline = time.monotonic() + _RESEARCH_SECONDS
        while run.status in UNFINISHED:
            if time.monotonic() > deadline:
                runs.finish(run.pk, run.attempt, Status.CANCELLED, "It took too long. Narrow the query.")
            time.sleep(0.2)
            run.refresh_from_db()
        outcome = research.describe(run)
        if self.memory:
            self.memory.remember((kind, key) for node in run.nodes.all() for kind, key in node.sources)
        if run.status != Status.SUCCESS:
            raise NodeError(runs.visible_error(run) or "The research was cancelled.")
        return with_warnings(outcome["warnings"], outcome["result"]["text"])
