import json
import os
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError

from postsfilter.language import parse_time, quote
from postsfilter.management import PostsFilterCommand, printable
from postsfilter_workflows.definitions.definition import Definition, read_file
from postsfilter_workflows.errors import InvalidWorkflow, WorkflowProblem
from postsfilter_workflows.models import UNFINISHED, NodeRun, Run, Status
from postsfilter_workflows.services import runs, waiting, workflows
from postsfilter_workflows.services.validation import validate_workflow

_POLL_SECONDS = 0.05


class Command(PostsFilterCommand):
    help = "Run a workflow to its end, with no other process."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="FILE_OR_NAME", help="By name, its published version, else its draft.")
        parser.add_argument("--now", metavar="ISO", help="The time that relative dates count from.")
        parser.add_argument("--json", action="store_true", help="Print every node's items, warnings and error.")
        parser.add_argument("--dry-run", action="store_true", help="Write and send nothing.")

    def handle(self, *, source: str, now: str | None, dry_run: bool, **options: Any) -> None:
        try:
            definition, run_fields = _load_definition(source)
            validate_workflow(definition, against_forum=False).raise_errors()
        except InvalidWorkflow as invalid:
            if options["json"]:
                self._write_problems_json(invalid.errors)
            raise
        try:
            run_time = parse_time(now, ZoneInfo(definition.timezone)) if now else None
        except ValueError as error:
            raise CommandError(f"--now: {error}.", returncode=2) from None
        run = self.run_in_foreground(definition, run_time, {**run_fields, "dry_run": dry_run})
        if options["json"]:
            self._write_json(run)
        if run.status != Status.SUCCESS:
            raise CommandError(printable(f"Run {run.pk} ended as {run.status}. {runs.visible_error(run)}"))
        self._progress(f"Run {run.pk} succeeded.")

    def run_in_foreground(self, definition: Definition, now: datetime | None, fields: dict[str, Any]) -> Run:
        from postsfilter_workflows.engine import foreground, worker

        with worker.engine():
            run = foreground.resume_interrupted(definition, now, fields)
            if run:
                self._progress(f"Going on with run {run.pk}, which was interrupted.")
            run = run or foreground.start(definition, now, fields)
            printed: dict[str, str] = {}
            told = None
            try:
                while run.status in UNFINISHED:
                    time.sleep(_POLL_SECONDS)
                    foreground.poll(run)
                    self._print_changes(run, printed)
                    is_sleeping = run.status == Status.WAITING
                    if (
                        (wait := waiting.explain_wait(run))
                        and wait != told
                        and (is_sleeping or not foreground.is_own(run))
                    ):
                        need = "" if is_sleeping else " That needs `sync`, `serve` or `worker`."
                        self._progress(f"Run {run.pk}: {wait}{need}")
                        told = wait
            except KeyboardInterrupt:
                run.refresh_from_db()
                runs.finish(run.pk, run.attempt, Status.CANCELLED)
                foreground.poll(run)
                message = f"Run {run.pk} was cancelled. What its nodes had written stays."
                raise CommandError(message, returncode=130) from None
            except DatabaseError as error:
                cause = " ".join(str(error).split())
                raise CommandError(
                    f"The database failed during run {run.pk}: {cause}. The same command, or a worker, will finish it."
                ) from None
        return run

    def _print_changes(self, run: Run, printed: dict[str, str]) -> None:
        if dict(run.nodes.values_list("name", "status")) == printed:
            return
        for row in sorted((row for row in runs.node_runs(run) if row.tries), key=lambda row: row.started_at):
            if printed.get(row.name) != row.status:
                printed[row.name] = row.status
                self._print_node(row)

    def _print_node(self, row: NodeRun) -> None:
        outcome = row.status
        if row.status == Status.SUCCESS:
            count = sum(row.outputs.values())
            outcome = f"{count:,} {'item' if count == 1 else 'items'} in {row.seconds:.2f} s"
        self._progress(f"{row.name}: {outcome}")
        for entry in row.log:
            self._progress(f"  {'' if entry['level'] == 'info' else entry['level'].title() + ': '}{entry['message']}")

    def _progress(self, line: str) -> None:
        self.stderr.write(printable(line), style_func=str)

    def _write_json(self, run: Run) -> None:
        """Write the JSON an item at a time, because there may be hundreds of megabytes."""
        write = partial(self.stdout.write, ending="")
        status = "success" if run.status == Status.SUCCESS else "error"
        error = json.dumps(runs.visible_error(run) or None)
        write(f'{{"status": "{status}", "run": {run.pk}, "error": {error}, "nodes": {{')
        for number, row in enumerate(runs.node_runs(run)):
            unclosed = json.dumps(runs.describe_node(row)).removesuffix("}")
            write(f'{", " if number else ""}{json.dumps(row.name)}: {unclosed}, "items": [')
            for position, item in enumerate(runs.visible_items(row)):
                write((", " if position else "") + json.dumps(item))
            write("]}")
        write("}}\n")

    def _write_problems_json(self, problems: list[WorkflowProblem]) -> None:
        nodes = {}
        for name in dict.fromkeys(problem.node for problem in problems if problem.node):
            node_error = " ".join(str(problem) for problem in problems if problem.node == name)
            nodes[name] = {"items": [], "warnings": [], "error": node_error}
        error = "\n".join(map(str, problems))
        self.stdout.write(json.dumps({"status": "error", "run": None, "error": error, "nodes": nodes}))


def _load_definition(source: str) -> tuple[Definition, dict[str, Any]]:
    if os.path.exists(source) and not os.path.isdir(source):
        return read_file(Path(source)), {"workflow": None, "version": None}
    if workflow := workflows.find(source):
        return runs.runnable(workflow)
    raise InvalidWorkflow([WorkflowProblem(f"There is no file, and no workflow, called {quote(source)}.")])
