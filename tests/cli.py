"""Running the command line as a real process."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.helpers import ROOT


class Cli:
    """Runs `manage.py` as a real process, on a new database."""

    command = (sys.executable, ROOT / "manage.py")

    def __init__(self, folder, database_url):
        self.folder = folder
        self.env = {
            **os.environ,
            "POSTSFILTER_HOME": str(folder / "home"),
            "DATABASE_URL": database_url or "",
        }
        self.env.pop("DJANGO_SETTINGS_MODULE", None)

    def start(self, *arguments, **env):
        command = [*self.command, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.env | env, cwd=self.folder, text=True, **pipes)

    def __call__(self, *arguments, status=0, **env):
        process = self.start(*arguments, **env)
        stdout, stderr = process.communicate(timeout=240)
        assert "Traceback" not in stderr, stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    @contextmanager
    def serving(self, *flags, **env):
        """Runs `serve` on a free port. Gives the process, with its `url`. One process starts sooner than several."""
        process = self.start("serve", "--port", "0", "--processes", "1", *flags, **env)
        try:
            announcement = process.stdout.readline()
            assert "http://" in announcement, process.communicate()
            process.url = re.search(r"http://[^/]+", announcement)[0]
            yield process
        finally:
            process.terminate()
            _, stderr = process.communicate(timeout=60)
        assert "Traceback" not in stderr, stderr


def wait_for_line(process, wanted):
    assert any(wanted in line for line in iter(process.stderr.readline, ""))
