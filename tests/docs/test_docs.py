"""The docs cover what exists, and their examples run."""

import re
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.management import get_commands, load_command_class

from postsfilter import PostsFilter
from postsfilter.results.serializer import field_names
from postsfilter.saved_filters import create_saved_filter
from postsfilter.sources.importing import import_forum
from postsfilter.sources.records import CORE_TYPES
from tests.docs.pages import PAGES, blocks, spans
from tests.helpers import ROOT, actor, ids, run

pytestmark = pytest.mark.usefixtures("forum")


def test_every_filter_alias_and_choice_has_its_row():
    for option in PostsFilter.option_info(actor("ada")):
        (row,) = re.findall(rf"^\| `{option['key']}` \|.*", PAGES["language.md"], re.MULTILINE)
        assert {*option["aliases"], *option["choices"]} <= spans(row)


def test_every_example_query_runs():
    create_saved_filter(actor("ada"), "triage", "tag:bug")
    meant_to_fail = {"key:value", "saved:NAME", "-categroy:staff", "max_results:0"}
    examples = {span for span in spans(PAGES["language.md"]) if ":" in span} - meant_to_fail
    examples |= {line for page in PAGES for block in blocks(page, "query") for line in block.splitlines()}
    examples |= set(re.findall(r"^postsfilter posts '([^']*)'", PAGES["README.md"], re.MULTILINE))
    assert len(examples) > 50
    assert {example: run(example, "ada").errors for example in examples} == {example: [] for example in examples}


def test_the_settings_page_lists_exactly_the_settings():
    source = "".join(
        path.read_text() for top in ("postsfilter", "workflows", "reports") for path in (ROOT / top).rglob("*.py")
    )
    documented = re.findall(r"^\| `(POSTSFILTER_\w+)`", PAGES["commands.md"], re.MULTILINE)
    assert set(documented) == set(re.findall(r"POSTSFILTER_[A-Z_]+", source))


def test_every_command_and_flag_is_documented():
    for name, app in get_commands().items():
        if app.startswith("postsfilter"):
            usage = load_command_class(app, name).create_parser("postsfilter", name).format_usage()
            for word in [name, *re.findall(r"--[a-z-]+", usage)]:
                assert f"`{word}" in PAGES["commands.md"]


def test_every_field_is_documented():
    assert set(field_names()) <= spans(PAGES["python.md"])
    assert {field for shape in CORE_TYPES.values() for field in shape.__struct_fields__} <= spans(PAGES["importing.md"])


@pytest.mark.parametrize("page", ["README.md", "python.md"])
def test_python_examples_run(page):
    names = {"request": SimpleNamespace(user=User.objects.create(username="x")), "INSTALLED_APPS": []}
    names |= {"urlpatterns": [], "DATABASES": {"default": {}}}
    code = "\n".join(blocks(page, "python"))
    exec(code.replace('"@system"', '"@sam"'), names | {"guardian": actor("ada")})
    assert "PostsFilter(" in code


def test_the_archive_example_imports(tmp_path):
    (tmp_path / "forum.jsonl").write_text(blocks("importing.md", "jsonl")[0])
    import_forum(tmp_path / "forum.jsonl", replace=True)
    assert ids("keywords:hi username:sam") == [1]


def test_the_plugin_guide_shows_the_tested_plugin():
    plugin = ROOT / "tests" / "plugins" / "length"
    files = [plugin / "pyproject.toml", plugin / "postsfilter_length" / "plugin.py", plugin / "test_length.py"]
    assert blocks("plugins.md", "(?:toml|python)")[:3] == [path.read_text() for path in files]


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for target in re.findall(r"\]\((?!https:|#|\{\{)([^)#]+)", text):
            assert (folder / target).exists(), f"{name} links to {target}"
