"""Runs the checks in `project/`, which need settings of their own, and shows the plugin idle without machina."""

import os
import subprocess
import sys

import pytest
from django.apps import apps

from postsfilter.extensions import registry
from tests.helpers import ROOT


@pytest.mark.parametrize("marks", ["not full", pytest.param("full", marks=pytest.mark.full)])
def test_in_a_project_with_machina(marks, spare_database_url):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", marks]
    command += ["--ds", "tests.plugins.machina.project.settings", "-o", "python_files=check_*.py"]
    env = os.environ | {"DATABASE_URL": spare_database_url or ""}
    run = subprocess.run([*command, "tests/plugins/machina/project"], cwd=ROOT, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.no_database
def test_it_does_nothing_in_a_project_without_machina():
    assert apps.is_installed("postsfilter_machina")
    assert (list(registry.host_forums), registry.failures) == ([], [])
    assert "machina" not in sys.modules
