"""The base class and argument parser of PostsFilter's commands."""

import re
from argparse import SUPPRESS
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from postsfilter.errors import PostsFilterError
from postsfilter.management.terminal import printable


class PostsFilterCommand(BaseCommand):
    """A command that reports a user's mistake with a short message and a non-zero exit, never a traceback."""

    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        # Django adds this one without regard to the list above.
        parser._option_string_actions["--skip-checks"].help = SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except PostsFilterError as error:
            raise CommandError("\n".join(map(printable, str(error).split("\n")))) from error
        except DatabaseError as error:
            raise CommandError(f"The database failed, and nothing was changed: {str(error).strip()}") from error


class QueryParser(CommandParser):
    def _parse_optional(self, argument: str) -> Any:
        """Treat `-tag:bug` as a query and not as an option. The only short options are Django's -h and -v."""
        return None if re.match(r"-(?!-|h$|v[0-3]?$)", argument) else super()._parse_optional(argument)
