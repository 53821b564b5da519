import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.language import quote
from postsfilter.management import PostsFilterCommand
from postsfilter_workflows.definitions.literal_secrets import REMOVED
from postsfilter_workflows.services import workflows
from postsfilter_workflows.services.redaction import without_secrets


class Command(PostsFilterCommand):
    help = "Print a workflow's draft as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        workflow = workflows.find(name)
        if workflow is None:
            raise CommandError(f"No workflow is called {quote(name)}.")
        text = json.dumps(without_secrets(workflow.draft), indent=2, ensure_ascii=False)
        self.stdout.write(text)
        if REMOVED in text:
            self.stderr.write(f'A typed password or key is left out. Replace {REMOVED} with {{{{ secret("NAME") }}}}.')
