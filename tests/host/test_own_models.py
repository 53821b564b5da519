"""Runs the example of docs/own-models.md in a new Django project, under the tests in project/boards/."""

import os
import shutil
import sys
from pathlib import Path

from tests.docs.pages import blocks
from tests.helpers import ROOT
from tests.walks.projects import CLEAN_ENV, run

SETTINGS = """
INSTALLED_APPS += ["boards"]
TEMPLATES[0]["DIRS"] = [{templates!r}]
if url := {url!r}:
    import dj_database_url
    DATABASES["default"] = dj_database_url.parse(url)
# A file on SQLite, because threads lock a database in memory differently.
DATABASES["default"]["TEST"] = {{"MIGRATE": False, "NAME": None if url else BASE_DIR / "test.sqlite3"}}
"""
URLS = 'urlpatterns += [path("threads/<int:pk>/", lambda request, pk: None, name="thread")]'


def test_the_example_in_a_project_of_its_own(tmp_path, spare_database_url):
    env = CLEAN_ENV | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    run(sys.executable, "-m", "django", "startproject", "config", ".", cwd=tmp_path, env=env)
    shutil.copytree(Path(__file__).with_name("project"), tmp_path, dirs_exist_ok=True)
    for block in blocks("own-models.md", "python"):
        (tmp_path / block.partition("\n")[0].removeprefix("# ")).write_text(block)
    own = {"settings.py": SETTINGS.format(templates=str(ROOT / "templates"), url=spare_database_url), "urls.py": URLS}
    for file, code in own.items():
        documented = [block for block in blocks("python.md", "python") if block.startswith(f"# {file}")]
        with (tmp_path / "config" / file).open("a") as opened:
            opened.writelines([*(block for block in documented if "automation" not in block), code])
    assert "Found 11 test" in run(sys.executable, "manage.py", "test", cwd=tmp_path, env=env)
