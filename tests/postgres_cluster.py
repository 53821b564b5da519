"""Run a command with DATABASE_URL set to a throwaway PostgreSQL cluster, which listens on a private socket.

python -m tests.postgres_cluster pytest
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Cluster:
    def __init__(self, binaries, folder, settings):
        self.binaries, self.folder, self.settings = binaries, folder, settings
        self.url = f"postgresql://postgres@{quote(folder, safe='')}/postgres"
        self.as_user = {}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self.as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **self.as_user)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= {self.settings}"
        self.run("pg_ctl", "-l", f"{self.folder}/log", "-o", options, "-w", "start")

    def crash(self):
        if Path(self.folder, "data", "postmaster.pid").exists():
            self.run("pg_ctl", "-m", "immediate", "-w", "stop")


@contextmanager
def cluster(binaries, settings="-c fsync=off"):
    with tempfile.TemporaryDirectory(prefix="postsfilter-pg-") as folder:
        server = Cluster(binaries, folder, settings)
        server.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.crash()


def main():
    binaries = find_binaries()
    if binaries is None:
        print("SKIPPED on PostgreSQL: its server is not installed (Debian: apt install postgresql).")
        return 1 if os.environ.get("CI") else 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster(binaries) as server:
        print(f"On a throwaway PostgreSQL cluster, from {binaries}", flush=True)
        return subprocess.run(sys.argv[1:], env={**os.environ, "DATABASE_URL": server.url}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
