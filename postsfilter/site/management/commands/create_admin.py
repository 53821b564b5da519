import secrets
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.management import base
from postsfilter.management.terminal import printable
from postsfilter.people.linking import link
from postsfilter.people.names import find_member
from postsfilter.permissions.guardian import Guardian


class Command(base.PostsFilterCommand):
    help = "Make an admin login, or reset one's password, and print a generated password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="The login's name.")
        parser.add_argument("--member", metavar="NAME", help="The forum member that the login writes as.")

    @write_transaction()
    def handle(self, *, name: str, member: str | None, **_: Any) -> None:
        lock_names()
        login = User.objects.filter(username=name).first() or User(username=name)
        password = secrets.token_urlsafe(12)
        login.is_active = login.is_staff = login.is_superuser = True
        login.set_password(password)
        try:
            login.full_clean()
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        login.save()
        if member is not None:
            # Scripts run this command, so it prints warnings where the People page asks for confirmation.
            for consequence in link(Guardian.for_username("system"), login, find_member(member)):
                self.stderr.write(f"Warning: {printable(str(consequence))}")
        self.stdout.write(f"Log in as {name} with the password {password}")
