from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.auth.tokens import create_token, revocable_tokens
from postsfilter.management import base
from postsfilter.management.terminal import printable
from postsfilter.permissions.guardian import Guardian


class Command(base.PostsFilterCommand):
    help = "Print a new API token for a member, or list or revoke tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="A member, or the built-in actor system or logged_in.")
        parser.add_argument("--label", default="", help="What the token is for.")
        parser.add_argument("--list", action="store_true", help="List every token.")
        parser.add_argument("--revoke", type=int, metavar="ID", help="Revoke the token with this id.")

    def handle(self, *, name: str | None, label: str, revoke: int | None, **options: Any) -> None:
        if [name is not None, options["list"], revoke is not None].count(True) != 1:
            raise CommandError("Give one of NAME, --list and --revoke ID.")
        system = Guardian.for_username("system")
        if name is not None:
            self.stdout.write(create_token(Guardian.for_username(name), label))
        elif revoke is not None:
            system.get(revocable_tokens(system), revoke).delete()
            self.stdout.write(f"Revoked token {revoke}.")
        else:
            for token in revocable_tokens(system):
                self.stdout.write(
                    printable(f"{token.pk}  {token}  {token.created_at:%Y-%m-%d}  {token.acts_as}  {token.label}")
                )
