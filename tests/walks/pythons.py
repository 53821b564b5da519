"""The interpreters of this machine. Run as a script, it prints the newest that the newest Django supports."""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

_VERSION = "import sys, ensurepip; print(*sys.version_info[:2], sys.version_info.releaselevel)"


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@cache
def pythons():
    """By minor version. Each is asked, as pyenv puts on the PATH names that do not run."""
    candidates = [sys.executable, *filter(None, (shutil.which(f"python3.{minor}") for minor in range(11, 30)))]
    if shutil.which("pyenv"):
        candidates += sorted(Path(_output("pyenv", "root")).glob("versions/3.[1-9][0-9].*/bin/python3"))
    found = {}
    for python in candidates:
        if version := re.fullmatch(r"3 ([0-9]+) final", _output(python, "-c", _VERSION)):
            found.setdefault(int(version[1]), str(python))
    return found


if __name__ == "__main__":
    newest = max(pythons())
    print(pythons()[newest] if newest >= 12 else sys.exit("The newest Django needs Python 3.12 or later."))
