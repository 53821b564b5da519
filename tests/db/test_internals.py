"""Only `db/internals.py` uses the ORM's private API, so that a new Django can break only that module."""

import ast

import pytest
from django.db.models.sql.compiler import SQLCompiler
from django.db.models.sql.query import Query

from tests.helpers import ROOT

pytestmark = pytest.mark.no_database

INTERNALS = ROOT / "postsfilter" / "db" / "internals.py"
PRIVATE_MODULES = ("django.db.models.sql", "django.db.models.query_utils", "django.utils.tree")
PRIVATE_ATTRIBUTES = {
    *("get_compiler", "get_converters", "apply_converters", "alias_map", "combinator", "is_sliced"),
    *("standard_ordering", "from_db", "set_cached_value", "get_cached_value", "fields_cache", "connector"),
    *("_result_cache", "_prefetched_objects_cache", "_fetch_all", "_raw_delete", "_chain", "_clone"),
}
# `query` is also a name of our own, so it counts only when one of these follows it.
QUERY_ATTRIBUTES = {name for name in [*dir(Query(None)), *dir(SQLCompiler)] if not hasattr(str, name)}


def private_uses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if any((prefix + alias.name).startswith(PRIVATE_MODULES) for alias in node.names):
                yield node.lineno
        elif isinstance(node, ast.Attribute):
            follows_query = isinstance(node.value, ast.Attribute) and node.value.attr == "query"
            if node.attr in PRIVATE_ATTRIBUTES or (follows_query and node.attr in QUERY_ATTRIBUTES):
                yield node.lineno


def test_no_other_module_uses_them():
    paths = [path for app in ("postsfilter", "workflows", "reports", "plugins") for path in (ROOT / app).rglob("*.py")]
    assert INTERNALS in paths
    uses = [f"{path}:{line}" for path in paths if path != INTERNALS for line in private_uses(path.read_text("utf-8"))]
    assert uses == []


@pytest.mark.parametrize(
    "source",
    [
        "posts.query.where",
        "Post.from_db(alias, names, row)",
        "from django.db.models import sql",
        "from django.db.models.sql.compiler import SQLCompiler",
        "import django.db.models.sql.where",
    ],
)
def test_a_use_is_noticed(source):
    assert list(private_uses(source)) == [1]
