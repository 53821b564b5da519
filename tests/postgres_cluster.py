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


@contextmanager
def cluster(binaries, settings="-c fsync=off"):
    with tempfile.TemporaryDirectory(prefix="postsfilter-pg-") as folder:
        as_user = {}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program, *arguments):
            command = [binaries / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **as_user)

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -c listen_addresses= {settings}"
        run("pg_ctl", "-l", f"{folder}/log", "-o", options, "-w", "start")
        try:
            yield f"postgresql://postgres@{quote(folder, safe='')}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def main():
    binaries = find_binaries()
    if binaries is None:
        print("SKIPPED on PostgreSQL: its server is not installed (Debian: apt install postgresql).")
        return 1 if os.environ.get("CI") else 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster(binaries) as url:
        print(f"On a throwaway PostgreSQL cluster, from {binaries}", flush=True)
        return subprocess.run(sys.argv[1:], env={**os.environ, "DATABASE_URL": url}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
