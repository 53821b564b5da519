from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.db import write_transaction
from postsfilter.extensions import registry
from postsfilter.management import PostsFilterCommand, printable
from postsfilter_workflows import gallery
from postsfilter_workflows.definitions.definition import Definition, read_file
from postsfilter_workflows.errors import WorkflowProblem, WorkflowWarning
from postsfilter_workflows.services import workflows
from postsfilter_workflows.services.redaction import secret_problems
from postsfilter_workflows.services.validation import validate_workflow


class Command(PostsFilterCommand):
    help = "Store a workflow from a JSON file or a template, as a draft."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="FILE_OR_TEMPLATE", help=f"Templates: {', '.join(registry.templates)}.")
        parser.add_argument("--category", default="", help="For a template: where its report is posted.")
        parser.add_argument("--replace", action="store_true", help="Overwrite the draft of a workflow of that name.")
        parser.add_argument("--publish", action="store_true", help="Check and publish it, so that its triggers fire.")

    def handle(self, *, source: str, category: str, replace: bool, publish: bool, **_: Any) -> None:
        is_template = source in registry.templates and not Path(source).is_file()
        if category and not is_template:
            raise CommandError("--category is for templates only.")
        definition = gallery.new_from_template(source, category) if is_template else read_file(Path(source))
        with write_transaction():
            existing = workflows.find(definition.name)
            if existing and not replace:
                message = f"A workflow is called {existing} already. --replace overwrites its draft."
                raise CommandError(printable(message))
            workflow = workflows.save_draft(existing.pk, definition) if existing else workflows.create(definition)
            notes = workflows.publish(workflow.pk)[1].notes if publish else _draft_warnings(definition)
        stored = f"Stored {workflow} as a draft. --publish makes its triggers fire."
        for line in (f"Published {workflow}." if publish else stored, *notes):
            self.stdout.write(printable(str(line)))


def _draft_warnings(draft: Definition) -> list[WorkflowProblem]:
    warnings = (note for note in validate_workflow(draft).notes if isinstance(note, WorkflowWarning))
    return list(dict.fromkeys([*secret_problems(draft), *warnings]))
