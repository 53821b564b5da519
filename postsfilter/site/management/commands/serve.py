import os
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from django.apps import apps
from django.core.management.base import CommandError, CommandParser
from django.db import connections
from django.urls import reverse

from postsfilter.db import outages
from postsfilter.management import base
from postsfilter.site import environment, first_admin
from postsfilter.site.serving import listen, prepare_server
from postsfilter.tasks import running_tasks

_MAX_PROCESSES = 256
_LOOPBACK_HOSTS = {"127.0.0.1": "127.0.0.1", "localhost": "localhost", "::1": "[::1]"}


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _embedded_worker() -> AbstractContextManager[Any]:
    if not apps.is_installed("postsfilter_workflows"):
        return running_tasks()
    from postsfilter_workflows.engine.worker import run_worker

    return run_worker()


class Command(base.PostsFilterCommand):
    help = "Serve the explorer and the API, and run workflows and tasks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="Default: 8000. 0 takes a free one.")
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. Default: this machine only.")
        parser.add_argument("--processes", type=int, metavar="N", help="Default: one for each core.")
        parser.add_argument(
            "--no-worker", dest="worker", action="store_false", help="Leave workflows and tasks to other processes."
        )

    def handle(self, *, host: str, port: int, worker: bool, processes: int | None = None, **_: Any) -> None:
        if processes is not None and not 1 <= processes <= _MAX_PROCESSES:
            raise CommandError(f"--processes takes a number from 1 to {_MAX_PROCESSES}.", returncode=2)
        try:
            listener = listen(host, port)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {host}, port {port}: {error}. --port chooses another.") from error
        serve = prepare_server(listener, processes or _count_cores())
        self._announce(host, listener.getsockname()[1])
        connections.close_all()
        with suppress(KeyboardInterrupt), _embedded_worker() if worker else nullcontext():
            serve()

    def _announce(self, host: str, port: int) -> None:
        base_url = environment.base_url()
        local_address = f"http://{_LOOPBACK_HOSTS.get(host, '127.0.0.1')}:{port}"
        address = f"{base_url.scheme}://{base_url.netloc}" if base_url else local_address
        self.stdout.write(f"PostsFilter is at {address}/ (Ctrl-C stops it)")
        if base_url is None and host not in _LOOPBACK_HOSTS:
            self.stdout.write("To reach it under another name, set POSTSFILTER_BASE_URL.")
        if outages.retry_during_outage(first_admin.is_needed):
            link = address + reverse("setup", args=[first_admin.create_secret()])
            self.stdout.write(f"There is no admin yet. Make one through this link, which works once:\n  {link}")
        self.stdout.flush()
