"""What a run's page and a workflow's history show."""

import re

import pytest

from postsfilter_workflows.definitions.definition import read_definition
from postsfilter_workflows.models import Run
from postsfilter_workflows.services import runs, workflows
from tests.helpers import NOW, browser_client
from tests.workflows.admin_requests import admin_client, call
from tests.workflows.helpers import START, chain, drive, execute, giving, graph, listing, new_topic, node, run_chain

pytestmark = pytest.mark.usefixtures("forum")


def page_of(run, query=""):
    return admin_client().get(f"/workflows/runs/{run.pk}/{query}").text


def test_each_side_of_an_if_is_paged_by_itself():
    numbers = giving(*({"n": f"n{number}"} for number in range(50)))
    run = run_chain(numbers, node("Fork", "if", condition="{{ index % 2 == 0 }}")).run
    fork = page_of(run, "?node=Fork&output=false&offset=20").partition("<h2>Fork")[2]
    assert re.findall(r"<td>n(\d+)", fork) == [str(number) for number in (*range(0, 40, 2), *range(41, 50, 2))]
    items = call("get", f"runs/{run.pk}/items/?node=Fork&output=false&limit=2")[1]["results"]
    assert [item["json"]["n"] for item in items] == ["n1", "n3"]
    assert call("get", f"runs/{run.pk}/items/?node=Fork&output=maybe")[0] == 404


@pytest.mark.parametrize(
    ("nodes", "dry_run", "note"),
    [
        ([giving(), new_topic()], True, "No action ran in this test, because no item reached “Report”."),
        ([giving({}), node("Fork", "if", condition="{{ False }}"), new_topic()], True, "no item reached “Report”."),
        ([giving({})], True, "none of its nodes posts, tags or sends."),
        ([giving({}), new_topic()], True, None),
        ([giving(), new_topic()], False, None),
    ],
)
def test_a_test_in_which_no_action_ran_says_so(nodes, dry_run, note):
    workflow = workflows.create(read_definition(chain(*nodes)))
    run = execute(chain(*nodes), workflow=workflow, dry_run=dry_run).run
    given = call("get", f"runs/{run.pk}/")[1]["note"]
    assert given.endswith(note) if note else given is None
    assert ("No action ran" in page_of(run)) == bool(note)


def test_nodes_are_listed_as_they_ran_and_then_those_that_did_not():
    nodes = [giving(name="Never"), node("Second", "code", code="1 / 0"), giving({}, name="First"), START]
    run = execute(graph(nodes, [("Start", "First"), ("First", "Second"), ("Second", "Never")])).run
    assert re.findall("<h2>(.*)</h2>", page_of(run)) == ["Start", "First", "Second", "Never"]


def test_pages_name_controls_by_their_labels_and_show_the_workflows_time():
    definition = chain(listing(categories=["staff"]), new_topic(), timezone="Asia/Tokyo")
    run = execute(definition).run
    assert "allow_wider_audience" in call("get", f"runs/{run.pk}/")[1]["error"]
    page = page_of(run)
    assert ("allow_wider_audience" in page, "Allow wider audience" in page) == (False, True)
    for text in (page, admin_client().get("/workflows/").text):
        assert "15 Jun 2026, 21:00 Asia/Tokyo" in text


def test_the_next_run_is_shown_in_the_workflows_zone():
    definition = chain(node("Daily", "trigger:schedule", cron="30 9 * * *"), timezone="Asia/Tokyo")
    workflows.publish(workflows.create(read_definition(definition)).pk)
    assert ", 09:30 Asia/Tokyo" in admin_client().get("/workflows/").text


def test_the_history_is_paged_both_ways_and_by_status():
    definition = read_definition(chain(giving()))
    workflow, client = workflows.create(definition), admin_client()
    url = f"/workflows/{workflow.pk}/runs/"
    assert "has not run yet" in client.get(url).text
    made = [runs.start(definition, now=NOW, workflow=workflow).pk for _ in range(55)][::-1]
    runs.start(definition)
    drive(Run.objects.get(pk=made[30]))

    def visit(query):
        text = client.get(url + query).text
        links = {name: link for link, name in re.findall(r'href="(\?[^"]*)">(Newer|Older) runs', text)}
        return list(map(int, re.findall(r"/workflows/runs/(\d+)/", text))), links

    first, links = visit("")
    assert (first, list(links)) == (made[:25], ["Older"])
    runs.start(definition, workflow=workflow)
    second, links = visit(links["Older"])
    assert (second, visit(links["Newer"])[0]) == (made[25:50], first)
    last, links = visit(links["Older"])
    assert (last, list(links)) == (made[50:], ["Newer"])
    assert visit("?status=success") == ([made[30]], {})
    assert [client.get(url + query).status_code for query in ("?status=fine", "?before=x")] == [400, 404]
    assert browser_client("sam").get(url).status_code == 403
