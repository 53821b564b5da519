from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.language import InvalidFilter
from postsfilter.management import QueryParser, format_problem, printable
from postsfilter_reports import research
from postsfilter_reports.nodes.research import DEFAULT_POSTS
from postsfilter_workflows.management.commands import run_workflow
from postsfilter_workflows.models import Status
from postsfilter_workflows.services import runs


class Command(run_workflow.Command):
    help = "Have a language model read the posts that match a query, and answer a question."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.__class__ = QueryParser
        parser.add_argument("query")
        parser.add_argument("--goals", required=True, metavar="TEXT", help="What to find out.")
        parser.add_argument(
            "--as", dest="actor_username", default="", metavar="NAME", help="Default: what everyone may see."
        )
        parser.add_argument(
            "--max-posts", type=int, default=DEFAULT_POSTS, metavar="N", help=f"Default: {DEFAULT_POSTS}."
        )
        parser.add_argument("--model", default="", metavar="NAME", help="One of POSTSFILTER_LLM_MODELS.")
        parser.add_argument("--dry-run", action="store_true", help="Count the posts and tokens, and call no model.")

    def handle(self, **options: Any) -> None:
        names = ("query", "goals", "actor_username", "max_posts", "model", "dry_run")
        try:
            definition = research.build_definition(**{name: options[name] for name in names})
        except InvalidFilter as invalid:
            message = "\n".join(format_problem(error, options["query"]) for error in invalid.errors)
            raise CommandError(message, returncode=2) from None
        run = self.run_in_foreground(definition, None, {"workflow": None, "dry_run": options["dry_run"]})
        if run.status != Status.SUCCESS:
            raise CommandError(printable(runs.visible_error(run) or "The research was cancelled."))
        self.stdout.write("\n".join(map(printable, research.describe(run)["result"]["text"].splitlines())))
