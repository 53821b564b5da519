from typing import Any

from postsfilter import conf
from postsfilter.management import base
from postsfilter.text import index


class Command(base.Command):
    help = "Rebuild the keyword index, as is needed after changing POSTSFILTER_LANGUAGE."

    def handle(self, **_: Any) -> None:
        index.rebuild()
        self.stdout.write(f"Rebuilt the keyword index in the language {conf.language()}.")
