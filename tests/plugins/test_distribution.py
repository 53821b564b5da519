"""A plugin in a distribution of its own, installed with pip."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, write_jsonl
from tests.sources.samples import small_forum

pytestmark = pytest.mark.no_database


@pytest.fixture
def installed(tmp_path):
    target = tmp_path / "site-packages"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", target, ROOT / "tests" / "plugins" / "length"], check=True)
    return target


def test_its_filter_works_under_or_and_not(cli, installed):
    cli("import_forum", write_jsonl(cli.folder / "forum.jsonl", small_forum().values()))
    for query, expected in [("longer_than:5 OR post:20", "11\n"), ("-longer_than:5", "10\n")]:
        assert cli("posts", query, "--format", "ids", PYTHONPATH=str(installed)).stdout == expected
    assert "There is no filter" in cli("posts", "longer_than:5", status=2).stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda code: code.replace('"longer_than"', '"tag"'), "'tag' is already registered"),
        (lambda code: f"import absent_module\n{code}", "No module named 'absent_module'"),
    ],
)
def test_a_broken_one_is_a_system_check_error(cli, installed, damage, cause):
    module = installed / "postsfilter_length" / "plugin.py"
    module.write_text(damage(module.read_text()))
    refusal = cli("posts", "", status=1, PYTHONPATH=str(installed)).stderr
    assert "(postsfilter.E001) The plugin length" in refusal
    assert cause in refusal


def test_the_core_never_names_a_plugin():
    naming = re.compile(r"postsfilter_(assign|solved)|assigned_to|\bsolved\b|\bSolution|\bAssignment|AcceptedAnswer")
    assert [path.name for path in (ROOT / "postsfilter").rglob("*.py") if naming.search(path.read_text())] == []


def test_its_own_test_passes(cli, installed):
    shutil.copy(ROOT / "tests" / "plugins" / "length" / "test_length.py", cli.folder)
    command = [sys.executable, "-m", "pytest", "--ds", "postsfilter.site.settings", "test_length.py"]
    env = cli.env | {"PYTHONPATH": str(installed)}
    assert "1 passed" in subprocess.run(command, cwd=cli.folder, env=env, capture_output=True, text=True).stdout


def test_no_pattern_has_a_possessive_group():
    """Python before 3.11.5, which Debian 12 has, matches them wrongly. An atomic group does the same job."""
    sources = [
        path for name in ("postsfilter", "workflows", "reports", "plugins") for path in (ROOT / name).rglob("*.py")
    ]
    assert [path.name for path in sources if re.search(r"(?<!\()\)[*+?]\+", path.read_text())] == []
