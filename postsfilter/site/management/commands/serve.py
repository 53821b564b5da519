import socket
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import uvicorn
from django.apps import apps
from django.core.management.base import CommandError, CommandParser
from django.db import connections
from django.urls import reverse

from postsfilter.db import outages
from postsfilter.management import base
from postsfilter.site import environment, first_admin
from postsfilter.tasks import running_tasks

# Room for the longest query twice, percent-encoded: in the URL and in the Referer header.
_MAX_HEADER_BYTES = 300_000
_LOOPBACK_HOSTS = {"127.0.0.1": "127.0.0.1", "localhost": "localhost", "::1": "[::1]"}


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
        parser.add_argument(
            "--no-worker", dest="worker", action="store_false", help="Leave workflows and tasks to other processes."
        )

    def handle(self, *, host: str, port: int, worker: bool, **_: Any) -> None:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {host}, port {port}: {error}. --port chooses another.") from error
        # Without this, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            "postsfilter.site.asgi:application",
            http="h11",
            lifespan="off",
            log_config=None,
            h11_max_incomplete_event_size=_MAX_HEADER_BYTES,
            timeout_graceful_shutdown=10,
        )
        config.load()
        self._announce(host, listener.getsockname()[1])
        connections.close_all()
        with suppress(KeyboardInterrupt), _embedded_worker() if worker else nullcontext():
            uvicorn.Server(config).run([listener])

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
