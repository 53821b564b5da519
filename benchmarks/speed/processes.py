"""Runs the product's commands as processes, on a new database."""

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
    """Run a Python module, and return its time, CPU time and peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, arguments))}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "megabytes": kilobytes / 1024}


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
