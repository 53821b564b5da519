from typing import Any

from postsfilter.management import base
from postsfilter.sources.demo import load_demo


class Command(base.PostsFilterCommand):
    help = "Fill an empty database with a generated forum that ends today."

    def handle(self, **_: Any) -> None:
        self.stdout.write(str(load_demo()))
