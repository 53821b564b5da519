"""Running this checkout, or an earlier commit, as real processes, and calling its API. Linux only."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-P", "-m", "postsfilter.site"]
FIRST_RELEASE = "38f64c3"
Environment = dict[str, str]


def check_out(commit: str, folder: Path) -> Environment:
    """Unpack a commit. With the returned variables, a process imports it and not this checkout."""
    root = folder / commit
    root.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", root], input=archive, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(root / part) for part in ("", "workflows", "reports", "plugins"))}


def command(environment: Environment, *arguments: object) -> str:
    return subprocess.check_output([*COMMAND, *map(str, arguments)], env=environment, text=True).strip()


@contextmanager
def running(environment: Environment, *arguments: str) -> Iterator[tuple[int, str]]:
    """Give the process's id and, for `serve`, its address. An error in its log fails the benchmark."""
    with tempfile.TemporaryFile("a+") as log:
        options: dict[str, Any] = {"env": environment, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        with subprocess.Popen([*COMMAND, *arguments], **options) as process:
            try:
                line = process.stdout.readline() if process.stdout else ""
                if line:
                    yield process.pid, "".join(re.findall(r"http://([^/]+)", line))
            finally:
                process.terminate()
        log.seek(0)
        if not line or "Traceback" in (text := log.read()):
            raise RuntimeError(f"{arguments[0]} failed: {(text if line else log.read())[:3_000]}")


class Client:
    """One kept-alive connection."""

    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address, timeout=120)
        self.headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}

    def send(self, method: str, path: str, body: Any = None) -> tuple[int, bytes, float]:
        """Return the status, the body and the milliseconds."""
        data = None if body is None else json.dumps(body)
        for is_last in (False, True):
            started = time.perf_counter()
            try:
                self.connection.request(method, path, data, self.headers)
                response = self.connection.getresponse()
                return response.status, response.read(), 1_000 * (time.perf_counter() - started)
            except ConnectionError:
                # The server closes a connection that has been idle.
                self.connection.close()
                if is_last:
                    raise
        raise AssertionError

    def time_get(self, path: str) -> float:
        status, answer, milliseconds = self.send("GET", path)
        if status != 200:
            raise RuntimeError(f"GET {path}: {status} {answer[:500]!r}")
        return milliseconds

    def json(self, method: str, route: str, body: Any = None) -> Any:
        status, answer, _ = self.send(method, f"/api/{route}", body)
        if status >= 300:
            raise RuntimeError(f"{method} {route}: {status} {answer[:500]!r}")
        return json.loads(answer or "null")

    def publish(self, definition: dict[str, Any]) -> int:
        workflow = self.json("POST", "workflows/", {"definition": definition})
        if "max_runs_per_hour" in workflow:
            self.json("PUT", f"workflows/{workflow['id']}/limit/", {"max_runs_per_hour": None})
        return int(self.json("POST", f"workflows/{workflow['id']}/publish/")["id"])


def chain(name: str, *steps: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    """A workflow whose nodes follow one another. Unless the first is a trigger, a manual one comes before it."""
    start = [] if steps[0][0].startswith("trigger:") else [("trigger:manual", dict[str, Any]())]
    nodes = [
        {"name": f"n{number}", "type": kind, "parameters": parameters}
        for number, (kind, parameters) in enumerate([*start, *steps])
    ]
    connections = [{"from": first["name"], "to": second["name"]} for first, second in pairwise(nodes)]
    return {"format": 1, "name": name, "nodes": nodes, "connections": connections}


def _read_stat(path: Path) -> list[str]:
    return path.read_text().rpartition(")")[2].split()


def children(process_id: int) -> list[int]:
    child_ids = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(_read_stat(path)[1]) == process_id:
                child_ids.append(int(path.parent.name))
    return child_ids


def cpu_seconds(process_id: int) -> float:
    """Of a process and its children, living or not."""
    ticks = sum(map(int, _read_stat(Path(f"/proc/{process_id}/stat"))[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children(process_id)))


def peak_megabytes(process_id: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def wait_until(condition: Any, seconds: float = 600, pause: float = 0.5) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("The benchmark waited in vain.")
        time.sleep(pause)
    return result
