import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.language.problems import quote
from postsfilter.management import base
from postsfilter_workflows import library
from postsfilter_workflows.literal_secrets import REMOVED


class Command(base.Command):
    help = "Print a workflow's draft as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        workflow = library.find(name)
        if workflow is None:
            raise CommandError(f"No workflow is called {quote(name)}.")
        text = json.dumps(library.exported(workflow.draft), indent=2, ensure_ascii=False)
        self.stdout.write(text)
        if REMOVED in text:
            self.stderr.write(f'A typed password or key is left out. Replace {REMOVED} with {{{{ secret("NAME") }}}}.')
