"""Serves a forum on 127.0.0.1, from a thread or from a process of its own."""

import json
import re
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from tests.discourse.server import faults
from tests.discourse.server.app import App
from tests.discourse.server.handler import Handler
from tests.discourse.server.keys import API_KEY

HOST = "127.0.0.1"


@dataclass(frozen=True)
class LoggedRequest:
    method: str
    path: str
    query: str
    body: bytes
    username: str | None
    # None if no answer was sent.
    status: int | None
    time: float


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


class _Controls:
    """What a test can do with either kind of server.

    A `pattern` is a regular expression, which is searched for in a line such as `GET /posts.json?before=7`.
    """

    key = API_KEY

    def __init__(self, forum, port=0, prefix=""):
        self.forum, self.port, self.prefix = forum, port, prefix

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        if crashes := self.forum.config("crashes"):
            raise AssertionError(f"The test server crashed on {crashes[0]}")

    @property
    def url(self):
        return f"http://{HOST}:{self.port}{self.prefix}"

    @property
    def requests(self):
        return [LoggedRequest(*tuple(row)[1:]) for row in self.forum.where("_requests")]

    def clear_requests(self):
        self.forum.delete("_requests")

    def fail(self, pattern, kind, times=1, skip=0, seconds=None):
        """Let `skip` matching requests pass, then spoil `times` of them, or all if that is None. See faults.py."""
        if not isinstance(kind, int) and kind not in (*faults.BEFORE, *faults.AFTER):
            raise ValueError(f"There is no fault {kind!r}.")
        self.forum.insert("_faults", pattern=pattern, kind=kind, skip=skip, times=times, seconds=seconds)

    def heal(self):
        self.forum.delete("_faults")

    def call(self, method, path, data=None, user="system", key=API_KEY):
        """Make one request, following no redirect. With `user=None` it is anonymous."""
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        if user is not None:
            headers |= {"Api-Key": key, "Api-Username": user.encode()}
        with closing(HTTPConnection(HOST, self.port, timeout=30)) as connection:
            connection.request(method, self.prefix + path, None if data is None else json.dumps(data), headers)
            response = connection.getresponse()
            return Answer(response.status, dict(response.headers), response.read())

    def get(self, path, **options):
        """Return the JSON of a request that must succeed."""
        answer = self.call("GET", path, **options)
        assert answer.status == 200, answer
        return answer.json()


class Server(_Controls):
    """After `stop`, the forum is down until `start` brings it back at the same address."""

    def __init__(self, forum, port=0, prefix=""):
        super().__init__(forum, port, prefix)
        self.app = App(forum)
        self.stopping = threading.Event()
        self._listener, self._acceptor, self._connections, self._hooks = None, None, {}, []

    def start(self):
        self.stopping.clear()
        self._listener = socket.create_server((HOST, self.port), backlog=128)
        self.port = self._listener.getsockname()[1]
        with self.forum.transaction():
            self.forum.configure(prefix=self.prefix)
            self.forum.delete("backup_metadata", name="base_url")
            self.forum.insert("backup_metadata", name="base_url", value=self.url)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self):
        if self.stopping.is_set():
            return
        self.stopping.set()
        # A last connection wakes the acceptor, which therefore needs no polling.
        socket.create_connection((HOST, self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection, thread in self._connections.copy().items():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()

    def _accept(self):
        while True:
            connection, address = self._listener.accept()
            if self.stopping.is_set():
                connection.close()
                return
            thread = threading.Thread(target=self._handle, args=(connection, address), daemon=True)
            self._connections[connection] = thread
            thread.start()

    def _handle(self, connection, address):
        with connection, suppress(OSError):
            Handler(connection, address, self)
        del self._connections[connection]

    def before(self, pattern, change, times=1, skip=0):
        """Call `change()` just before a matching request is handled. `times` and `skip` are as in `fail`."""
        self._hooks.append({"pattern": pattern, "change": change, "times": times, "skip": skip})

    def run_hooks(self, line):
        with self.forum.transaction():
            due = [hook["change"] for hook in self._hooks if re.search(hook["pattern"], line) and _count_down(hook)]
        for change in due:
            change()

    def record_crash(self, text):
        print(text, file=sys.stderr)
        self.forum.configure(crashes=[*self.forum.config("crashes", []), text])


def _count_down(hook):
    if hook["skip"]:
        hook["skip"] -= 1
        return False
    if hook["times"]:
        hook["times"] -= 1
        return True
    return hook["times"] is None


class ServerProcess(_Controls):
    """Serves a forum whose state is in a file, so that the server's CPU and memory are not the test's."""

    def start(self):
        if self.forum.path == ":memory:":
            raise ValueError("Another process needs a forum in a file: use forum.copy(path).")
        options = ["--state", Path(self.forum.path).resolve(), "--port", str(self.port), "--prefix", self.prefix]
        command = [sys.executable, "-m", "tests.discourse.server", *options]
        self.process = subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, text=True)
        with self.process.stdout as output:
            address = re.search(r":([0-9]+)", output.readline())
        if address is None:
            raise RuntimeError(f"The test server exited with {self.process.wait()}.")
        self.port = int(address[1])

    def stop(self):
        self.process.kill()
        self.process.wait()
