"""Runs each target in a process of its own, as the fuzzer ends the process that it is in."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = ("query", "resolving", "archive", "discourse", "stackexchange", "packed")
FINDINGS = Path(".postsfilter/fuzz")


def fuzz(name, seconds):
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=8192", f"-artifact_prefix={FINDINGS}/{name}-"]
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"TMPDIR": scratch, "DJANGO_SETTINGS_MODULE": "tests.settings", "DATABASE_URL": ""}
        command = [sys.executable, "-m", "tests.fuzz.engine", name, *flags]
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    lines = done.stdout.decode(errors="replace").splitlines()
    shown = lines[-60:] if done.returncode else [line for line in lines if line.startswith("Done")]
    print(f"{name}:", "\n".join(shown), flush=True)
    return done.returncode == 0


parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
parser.add_argument("targets", nargs="*", default=NAMES, help=", ".join(NAMES))
parser.add_argument("--seconds", type=int, default=180, help="For each target.")
options = parser.parse_args()
FINDINGS.mkdir(parents=True, exist_ok=True)
failed = [name for name in options.targets if not fuzz(name, options.seconds)]
sys.exit(f"Failed: {', '.join(failed)}. The inputs are in {FINDINGS}." if failed else 0)
