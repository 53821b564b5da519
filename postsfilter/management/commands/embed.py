from typing import Any

from django.core.management.base import CommandParser

from postsfilter import embedding
from postsfilter.management import base
from postsfilter.models import PostVector
from postsfilter.sources.progress import progress_bar


class Command(base.PostsFilterCommand):
    help = "Fill the index for about: and similar_to:, newest posts first. Stopped, it resumes where it was."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--rebuild", action="store_true", help="Discard every vector first, as for a new model.")

    def handle(self, *, rebuild: bool, **_: Any) -> None:
        index = embedding.prepare_index(rebuild)
        with progress_bar("Embedding", embedding.count_missing(), " posts") as bar:
            done = embedding.fill(index, on_batch=bar.update)
        self.stdout.write(f"Posts embedded now: {done:,}. In the index: {PostVector.objects.count():,}.")
