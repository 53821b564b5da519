"""Running the site on uvicorn, in this process or in several under uvicorn's supervisor."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from postsfilter.site import environment

# Room for the longest query twice, percent-encoded: in the URL and in the Referer header.
_MAX_HEADER_BYTES = 300_000
_GRACE_SECONDS = 10
# A process that is busy, or still starting, is slow to answer the supervisor.
_HUNG_SECONDS = 20
_UNSENT_BYTES = 131_072
# After each statement, a request waits this long for every busy thread. Python's default is five times as much.
_THREAD_SWITCH_SECONDS = 0.001


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    options = {
        # Without this, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
        "TCP_NODELAY": 1,
        # Otherwise the system takes megabytes for a client that reads nothing, and a slow client looks stalled.
        "TCP_NOTSENT_LOWAT": _UNSENT_BYTES,
        # The server closes a dropped client's socket only once its buffer is sent, which may be never.
        "TCP_USER_TIMEOUT": int(environment.stall_seconds() * 2_000),
    }
    for name, value in options.items():
        if hasattr(socket, name):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return listener


def prepare_server(listener: socket.socket, processes: int) -> Callable[[], None]:
    """Return a function that serves until SIGINT or SIGTERM, and then lets the requests in progress end."""
    os.environ[environment.THREADS] = str(environment.request_threads(processes))
    config = uvicorn.Config(
        f"{__name__}:load_application",
        factory=True,
        workers=processes,
        http="h11",
        lifespan="off",
        log_config=None,
        access_log=False,
        h11_max_incomplete_event_size=_MAX_HEADER_BYTES,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=_HUNG_SECONDS,
    )
    if processes > 1:
        return lambda: _supervise(config, listener)
    config.load()
    return lambda: uvicorn.Server(config).run([listener])


def _supervise(config: uvicorn.Config, listener: socket.socket) -> None:
    # uvicorn takes a hang-up as an order to restart, so the site would outlive its terminal.
    handlers = {signal.SIGHUP: signal.getsignal(signal.SIGHUP)} if hasattr(signal, "SIGHUP") else {}
    supervisor = Multiprocess(config, [listener])
    for number, handler in handlers.items():
        signal.signal(number, handler)
    supervisor.run()
    if any(process.exitcode == uvicorn.config.STARTUP_FAILURE for process in supervisor.processes):
        sys.exit("A server process could not start.")


def load_application() -> Any:
    """uvicorn calls this in each process that serves."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[parent], daemon=True).start()
    environment.collect_garbage_seldom()
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    from django.urls import get_resolver

    from postsfilter.site.asgi import application

    # Import the views now, or the first visitor of each process would wait for that.
    get_resolver().reverse_dict  # noqa: B018
    gc.freeze()
    return application


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """A supervisor that was killed must not leave processes behind that hold the port."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)
