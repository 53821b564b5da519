from typing import Any

from django.core.management.base import CommandError, CommandParser

from postsfilter.auth.tokens import SCOPES, create_token, revocable_tokens
from postsfilter.management import base
from postsfilter.management.terminal import printable
from postsfilter.models import ApiToken
from postsfilter.permissions.guardian import Guardian


class Command(base.PostsFilterCommand):
    help = "Print a new API token for a member, or list or revoke tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="A member, or the built-in actor system or logged_in.")
        parser.add_argument("--label", default="", help="What the token is for.")
        parser.add_argument(
            "--scope", action="append", choices=SCOPES, help="What it may do. It can be repeated. Default: all three."
        )
        parser.add_argument("--days", type=int, metavar="N", help="It expires after this many days. Default: never.")
        parser.add_argument(
            "--list", action="store_true", help="List every token. -v 2 adds scopes, expiry and last use."
        )
        parser.add_argument("--revoke", type=int, metavar="ID", help="Revoke the token with this id.")

    def handle(self, *, name: str | None, label: str, revoke: int | None, **options: Any) -> None:
        if [name is not None, options["list"], revoke is not None].count(True) != 1:
            raise CommandError("Give one of NAME, --list and --revoke ID.")
        system = Guardian.for_username("system")
        if name is not None:
            scopes, days = options["scope"] or SCOPES, options["days"]
            self.stdout.write(create_token(Guardian.for_username(name), label, scopes=scopes, days=days))
        elif revoke is not None:
            system.get(revocable_tokens(system), revoke).delete()
            self.stdout.write(f"Revoked token {revoke}.")
        else:
            for token in revocable_tokens(system):
                self.stdout.write(printable(_describe(token, with_terms=options["verbosity"] > 1)))


def _describe(token: ApiToken, *, with_terms: bool) -> str:
    expiry = f"expires {token.expires_at:%Y-%m-%d}" if token.expires_at else "no expiry"
    use = f"last used {token.last_used_at:%Y-%m-%d}" if token.last_used_at else "no recorded use"
    terms = f"{', '.join(token.scopes or SCOPES)}; {expiry}; {use}"
    return f"{token.pk}  {token}  {token.created_at:%Y-%m-%d}  {token.acts_as}  {token.label}" + (
        f"  ({terms})" if with_terms else ""
    )
