"""A developer's own project: `startproject`, their apps from host/, and what docs/python.md says to add."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.docs.pages import blocks
from tests.helpers import ROOT

CLEAN_ENV = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("DJANGO", "POSTSFILTER", "DATABASE_URL", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTEST"))
}


def run(*command, cwd, env=CLEAN_ENV, status=0):
    """Gives its output or, where it is meant to fail, its errors."""
    done = subprocess.run(command, cwd=cwd, env=env, text=True, timeout=600, capture_output=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


class Project:
    def __init__(self, folder, python, **env):
        self.folder, self.python, self.env = folder, python, CLEAN_ENV | env
        run(python, "-m", "django", "startproject", "config", ".", cwd=folder, env=self.env)
        (folder / "config/settings.py").rename(folder / "config/generated.py")
        shutil.copytree(Path(__file__).with_name("host"), folder, dirs_exist_ok=True)
        (folder / "config/own_settings.py").rename(folder / "config/settings.py")

    def add(self, file, code):
        with (self.folder / "config" / file).open("a") as opened:
            opened.write(f"\n{code}\n")

    def follow_the_docs(self, automation):
        """Each block's first line names its file."""
        for block in blocks("python.md", "python"):
            heading = block.partition("\n")[0]
            for file in ("settings.py", "urls.py"):
                if heading.startswith(f"# {file}") and ("automation" in heading) == automation:
                    self.add(file, block)

    def manage(self, *arguments, status=0, **env):
        return run(self.python, "manage.py", *arguments, cwd=self.folder, env=self.env | env, status=status)

    def make_own_migrations(self):
        self.manage("makemigrations", "accounts", "reports", "workflows", "plugins")

    def shell(self, code):
        return self.manage("shell", "-v0", "-c", code).strip()

    @contextmanager
    def running(self, *arguments):
        log = self.folder / f"{arguments[0]}.log"
        with log.open("w") as output:
            command = [self.python, "manage.py", *arguments]
            process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=output, stderr=output)
        try:
            yield
        finally:
            process.terminate()
            process.wait(60)
        assert "Traceback" not in log.read_text(), log.read_text()


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return next(folder.glob("*.whl")).as_uri()
