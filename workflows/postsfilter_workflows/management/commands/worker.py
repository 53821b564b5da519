from typing import Any

from postsfilter.management import PostsFilterCommand, run_until_stopped


class Command(PostsFilterCommand):
    help = "Run workflows until stopped. On PostgreSQL, start as many as you like."

    def handle(self, **_: Any) -> None:
        from postsfilter_workflows.engine.worker import run_worker

        run_until_stopped(self, run_worker(), "The worker is running")
