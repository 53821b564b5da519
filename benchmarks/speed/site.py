"""A running `serve` on the benchmark's forum, of this checkout or of an earlier commit."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.serving import Client, Environment, command, running, wait_until
from benchmarks.speed import forum

# Neither limit is what is measured.
_NO_LIMITS = {"POSTSFILTER_REQUESTS_PER_MINUTE": "1000000", "POSTSFILTER_QUERY_SECONDS": "60"}


@dataclass
class Site:
    environment: Environment
    address: str
    reader_token: str
    _timer: "subprocess.Popen[str]"

    def client(self, name: str = forum.READER) -> Client:
        token = self.reader_token if name == forum.READER else command(self.environment, "token", name)
        return Client(self.address, token)

    def time_floor(self, name: str) -> float:
        """The milliseconds of one of the measures in floors.py."""
        assert self._timer.stdin
        assert self._timer.stdout
        print(name, file=self._timer.stdin, flush=True)
        return float(self._timer.stdout.readline())


def posts_path(query: str, route: str = "", **params: str) -> str:
    return f"/api/posts/{route}?{urlencode({'q': query, 'now': forum.NOW.isoformat(), **params})}"


@contextmanager
def serving(environment: Environment) -> Iterator[Site]:
    environment = environment | _NO_LIMITS
    token = command(environment, "token", forum.READER)
    timer = [sys.executable, "-P", str(Path(__file__).with_name("floors.py")), forum.READER]
    with (
        running(environment, "serve", "--port", "0") as (_, address),
        subprocess.Popen(timer, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        site = Site(environment, address, token, process)
        site.time_floor("page")
        wait_until(lambda: site.client().send("GET", "/health/workers/")[0] == 200)
        yield site
