"""PostsFilter in a developer's own project, with this interpreter. test_installed.py does it from the wheel."""

import os
import sys

from tests.helpers import ROOT
from tests.walks.projects import Project


def test_the_projects_own_tests_pass(tmp_path, spare_database_url):
    project = Project(tmp_path, sys.executable, PYTHONPATH=os.environ.get("PYTHONPATH", ""))
    for automation in (False, True):
        project.follow_the_docs(automation)
    # Only a wheel has the templates inside the app.
    project.add("settings.py", f"TEMPLATES[0]['DIRS'].append({str(ROOT / 'templates')!r})")
    if spare_database_url:
        database = f"dj_database_url.parse({spare_database_url!r}) | {{'ATOMIC_REQUESTS': True}}"
        project.add("settings.py", f"import dj_database_url\nDATABASES['default'] = {database}")
    # As pytest's --no-migrations does. The other walk migrates.
    project.add("settings.py", "DATABASES['default']['TEST'] = {'MIGRATE': False}")
    report = project.manage("test")
    assert "Found 15 test" in report
    assert "no issues" in report
