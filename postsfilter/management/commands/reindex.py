from typing import Any

from postsfilter import conf
from postsfilter.management import base
from postsfilter.rebuilding import rebuild


class Command(base.Command):
    help = "Rebuild the keyword index and the topics' counters, as after changing POSTSFILTER_LANGUAGE."

    def handle(self, **_: Any) -> None:
        rebuild(conf.language())
        self.stdout.write(f"Rebuilt the keyword index in the language {conf.language()}.")
