"""Templates that a plugin adds with `add_template`."""

from copy import deepcopy

import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError

from postsfilter.testing import temporary_registration
from postsfilter.testing.factories import CategoryFactory
from postsfilter_workflows.models import Workflow
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import chain, giving, new_topic, node

pytestmark = pytest.mark.django_db

BUILT_IN = [
    "weekly_digest",
    "unanswered_questions",
    "waiting_question",
    "welcome_newcomer",
    "suggest_duplicates",
    "close_stale_solved",
    "monthly_health",
    "weekly_ai_report",
    "ai_triage",
]
GREETING = chain(giving({"hello": "world"}), name="Greeting")


@pytest.fixture
def registry():
    with temporary_registration() as registry:
        registry.add_template("greeting", "Say hello", "Greets the world.", GREETING)
        registry.add_template("notice", "Notice", "Posts one.", lambda category: chain(new_topic(category=category)))
        yield registry


def template_errors(**options):
    return [error.msg for error in checks.run_checks(**options) if error.id == "postsfilter.E014"]


def test_the_api_lists_it_and_makes_a_workflow_of_it(registry):
    templates = call("get", "workflows/templates/")[1]["results"]
    assert [template["key"] for template in templates] == [*BUILT_IN, "greeting", "notice"]
    assert templates[len(BUILT_IN)] == {"key": "greeting", "name": "Say hello", "description": "Greets the world."}

    status, workflow = call("post", "workflows/", {"template": "greeting"})
    assert (status, workflow["name"]) == (201, "Greeting")
    assert call("post", f"workflows/{workflow['id']}/publish/")[0] == 200


def test_the_page_offers_it_and_asks_for_a_category_only_if_it_takes_one(registry):
    CategoryFactory(name="News")
    html = admin_client().get("/workflows/").content.decode()
    assert "Greets the world." in html
    assert ('id="category-notice"' in html, 'id="category-greeting"' in html) == (True, False)

    assert admin_client().post("/workflows/", {"template": "notice", "category": "news"}).status_code == 302
    assert Workflow.objects.get().draft["nodes"][1]["parameters"]["category"] == "news"


def test_the_command_imports_a_function_without_arguments(registry):
    registry.add_template("lazy", "Lazy", "", lambda: GREETING)
    call_command("import_workflow", "lazy", "--publish")
    assert Workflow.objects.get().published.definition["name"] == "Greeting"


def test_a_category_is_refused_rather_than_ignored(registry):
    status, body = call("post", "workflows/", {"template": "greeting", "category": "news"})
    assert (status, "takes no category" in str(body), Workflow.objects.count()) == (400, True, 0)


def test_using_a_template_leaves_its_json_unchanged(registry):
    workflow = chain(node("Code", "code", code="return {}", include_outputs_from=["Start"]))
    original = deepcopy(workflow)
    registry.add_template("mine", "Mine", "", workflow)
    assert call("post", "workflows/", {"template": "mine"})[0] == 201
    assert workflow == original


@pytest.mark.parametrize("key", ["greeting", "weekly_digest", "unanswered_questions", "weekly_ai_report"])
def test_a_key_that_is_taken_is_refused(registry, key):
    with pytest.raises(ImproperlyConfigured, match=f"'{key}' is already registered"):
        registry.add_template(key, "Again", "", GREETING)


def test_our_templates_are_registered_before_any_plugin_loads(registry):
    registry.load()
    assert list(registry.templates)[:2] == ["weekly_digest", "unanswered_questions"]


def test_valid_templates_pass_the_system_check(registry):
    assert template_errors(databases=["default"]) == []


@pytest.mark.parametrize(
    ("workflow", "reason"),
    [("{}", "This is not a workflow"), (chain(node("Odd", "missing")), "There is no node type")],
)
def test_invalid_json_fails_the_system_check(registry, workflow, reason):
    registry.add_template("bad", "Bad", "", workflow)
    [error] = template_errors()
    assert error.startswith("The template 'bad' is not a valid workflow.")
    assert reason in error


def test_a_function_is_checked_only_where_the_database_may_be_read(registry):
    def before_migrating():
        raise OperationalError("no such table")

    registry.add_template("early", "Early", "", before_migrating)
    registry.add_template("bad", "Bad", "", lambda: {}["nodes"])
    assert template_errors() == []
    assert template_errors(databases=["default"]) == ["The template 'bad' is not a valid workflow. KeyError: 'nodes'"]
