"""Runs the product's commands as processes, on a new database. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.postgres_cluster import cluster, find_binaries

DATABASES = ("PostgreSQL", "SQLite")


def run(environment: dict[str, str] | None, *arguments: object) -> dict[str, float]:
    """Run a Python module, and return its time, CPU time and peak memory, and the CPU time of the whole machine."""
    # Without -P, this checkout would hide another commit that PYTHONPATH names.
    flags = ["-P"] if arguments[0] == "postsfilter.site" else []
    started, busy = time.perf_counter(), _busy_seconds()
    process = subprocess.Popen(
        [sys.executable, *flags, "-m", *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, arguments))}")
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    busy = _busy_seconds() - busy
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "busy_seconds": busy, "megabytes": usage.ru_maxrss / 1024}


def _busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


@contextmanager
def empty_database(name: str, folder: Path) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        environment = os.environ | {"POSTSFILTER_HOME": home, "DATABASE_URL": ""}
        environment["DJANGO_SETTINGS_MODULE"] = "postsfilter.site.settings"
        if name == "SQLite":
            yield environment
            return
        with cluster(find_binaries(), settings="") as server:
            yield environment | {"DATABASE_URL": server.url}
