from typing import Any

from postsfilter import conf
from postsfilter.management import base
from postsfilter.posting.reindex import rebuild_index


class Command(base.PostsFilterCommand):
    help = "Rebuild the keyword index and the topics' counters, as after changing POSTSFILTER_LANGUAGE."

    def handle(self, **_: Any) -> None:
        rebuild_index(conf.language())
        self.stdout.write(f"Rebuilt the keyword index in the language {conf.language()}.")
