"""From the built wheel, with the docs alone: a host project, and a plugin. This needs a package index."""

import json
import os
import re
import socket
from functools import cache
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.cli import Cli
from tests.docs.pages import blocks
from tests.walks.projects import CLEAN_ENV, Project, run, wheel
from tests.walks.pythons import pythons
from tests.workflows.helpers import chain, listing, new_topic, node, until

pytestmark = [pytest.mark.full, pytest.mark.no_database, pytest.mark.browser]

expect.set_options(timeout=20_000)

LINK = "[See]({{ json.post.post_url }})"
DIGEST = chain(
    listing(actor_username="anonymous", query="likes:7"),
    new_topic(raw=LINK),
    node("Mail", "email", to="all@corp.example", subject="Liked", body=LINK),
    name="Digest",
)
FAILING = chain(node("New", "trigger:post_created"), node("Bad", "code", code="raise ValueError('no')"), name="Failing")


class Venv:
    def __init__(self, folder, python, package, django):
        run(python, "-m", "venv", folder, cwd=folder)
        self.folder, self.python = folder, folder / "bin" / "python"
        self.install(package, f"django=={django}.*")

    def install(self, *packages):
        run(self.python, "-m", "pip", "install", "--no-compile", *packages, cwd=self.folder)


@pytest.fixture(scope="module")
def venv_with(tmp_path_factory):
    """The base wheel, beside that version of Django. The walks share these."""
    package = wheel(tmp_path_factory.mktemp("wheel"))

    @cache
    def venv(django):
        minor = 11 if django == "5.2" else max(12, *pythons())
        if minor not in pythons():
            wanted = "3.11" if django == "5.2" else "3.12 or later"
            pytest.skip(f"Django {django} is tried on Python {wanted}, which is neither on the PATH nor in pyenv.")
        return Venv(tmp_path_factory.mktemp("venv"), pythons()[minor], package, django)

    return venv


@pytest.mark.parametrize("django", ["5.2", "6"])
def test_a_host_project(venv_with, django, tmp_path, page):
    venv = venv_with(django)
    project = Project(tmp_path, venv.python)
    project.follow_the_docs(automation=False)
    project.make_own_migrations()
    migrate_and_check(project)
    assert "Found 15 test" in project.manage("test")
    project.shell("from reports.forum import fill; fill()")
    assert project.manage("posts", "keywords:quokka", "--as", "jane", "--count") == "3\n"

    project.follow_the_docs(automation=True)
    assert "django-postsfilter[automation]" in project.manage("check", status=1).splitlines()[-1]
    venv.install("django-postsfilter[automation]")
    assert project.manage("version").startswith(django)
    migrate_and_check(project)
    assert "post-processed" in project.manage("collectstatic", "--noinput", HASHED_STATIC_FILES="yes")
    run_a_workflow(project)
    port = free_port()
    with project.running("runserver", str(port), "--noreload"), project.running("worker"):
        until(lambda: is_listening(port))
        visit(page, f"http://127.0.0.1:{port}")
        hear_of_a_failure(project, page, f"http://127.0.0.1:{port}")
        page.close()


def migrate_and_check(project):
    project.manage("migrate")
    assert project.manage("makemigrations", "--check") == "No changes detected\n"
    assert "no issues" in project.manage("check", "--database", "default")


def mail(project):
    """Without the breaks that encoding puts in long lines."""
    return "".join(path.read_text() for path in project.folder.glob("mail/*")).replace("=\n", "")


def run_a_workflow(project):
    (project.folder / "digest.json").write_text(json.dumps(DIGEST))
    result = json.loads(project.manage("run_workflow", "digest.json", "--json"))
    made = result["nodes"]["Report"]["items"][0]["json"]["post"]
    assert re.fullmatch(r"\[See\]\(/forum/t/quokka-sighting/[0-9]+/2\)", made["raw"])
    assert f"(https://www.example.org/forum/t/quokka-report/{made['topic_id']}/1)" in mail(project)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def visit(page, site):
    requested = set()
    page.on("request", lambda request: requested.add(urlsplit(request.url).path))
    page.goto(f"{site}/forum/")
    page.get_by_label("Address").fill("big.boss@corp.example")
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="Quokka report").click()
    page.get_by_role("link", name="See", exact=True).click()
    expect(page.locator("[data-target]")).to_contain_text("two quokkas")

    page.get_by_role("link", name="API", exact=True).click()
    expect(page.locator('[data-path="/forum/api/posts/"]')).to_be_visible()
    page.get_by_role("link", name="Explore").click()
    page.get_by_role("textbox", name="Query").press_sequentially("tag:ne")
    page.locator(".cm-completionLabel", has_text="news").click()
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("2 posts")

    open_the_list_panel(page)
    expect(page.get_by_label("Preview")).to_contain_text("Quokka sighting")
    page.get_by_role("button", name="Test", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("The test succeeded")
    page.get_by_role("link", name="See every item").click()
    expect(page).to_have_url(re.compile("/forum/workflows/runs/"))
    assert {"/forum/api/filters/complete/", "/forum/api/workflows/preview/"} <= requested
    assert {path.split("/")[1] for path in requested if path.startswith("/")} == {"forum", "assets", "accounts"}


def open_the_list_panel(page):
    page.get_by_text("Use in a workflow").click()
    page.locator('.react-flow__node[data-id="Posts"]').click()


def hear_of_a_failure(project, page, site):
    token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")

    def post(route, **body):
        answer = page.request.post(f"{site}/forum/api/{route}", data=json.dumps(body), headers=headers)
        assert answer.ok, answer.text()
        return answer.json()

    headers = {"X-CSRFToken": token, "Content-Type": "application/json"}
    post(f"workflows/{post('workflows/', definition=FAILING)['id']}/publish/")
    # So that the notice can only have reached them as the owner.
    project.shell("from accounts.models import Account; Account.objects.update(is_superuser=False)")
    post("topics/", title="Anything", raw="This starts it.")
    until(lambda: "https://www.example.org/forum/workflows/runs/" in mail(project))
    assert "To: big.boss@corp.example" in mail(project)


def test_a_plugin_from_an_empty_folder(venv_with, tmp_path, page):
    venv = venv_with("5.2")
    venv.install("django-postsfilter[automation]")
    (listed,), (commands,) = blocks("plugins.md", "text"), blocks("plugins.md", "sh")
    contents = iter(blocks("plugins.md", "(?:toml|python)"))
    for line in listed.splitlines():
        path = tmp_path / line.split()[0]
        path.parent.mkdir(exist_ok=True)
        path.write_text("" if "(empty)" in line else next(contents))
    env = CLEAN_ENV | {"PATH": f"{venv.python.parent}{os.pathsep}{os.environ['PATH']}"}
    printed = run("sh", "-ec", commands, cwd=tmp_path, env=env)
    assert "1 passed" in printed
    assert re.search(r"^ *[0-9]+  [0-9]{4}-", printed, re.MULTILINE), "The last command lists no post."

    cli = Cli(tmp_path, None)
    cli.command, cli.env = [venv.python.with_name("postsfilter")], env
    password = cli("create_admin", "boss").stdout.split()[-1]
    with cli.serving() as server:
        page.goto(server.url)
        page.get_by_label("Username").fill("boss")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.get_by_role("textbox", name="Query").press_sequentially("longe")
        expect(page.locator(".cm-completionLabel").first).to_have_text("longer_than:")

        options = {option["key"]: option for option in page.request.get(f"{server.url}/api/filters/").json()}
        described = [options["longer_than"][name] for name in ("value_type", "examples", "plugin")]
        assert described == ["integer", ["longer_than:500"], True]

        page.goto(server.url)
        open_the_list_panel(page)
        page.locator("summary").get_by_text("More filters", exact=True).click()
        expect(page.get_by_text("Posts with more than this many characters.")).to_be_visible()
        page.get_by_role("combobox", name="Longer than").fill("200")
        page.keyboard.press("Enter")
        expect(page.locator("[data-query]")).to_contain_text("longer_than:200")
        page.close()
