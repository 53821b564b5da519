"""An operator, by docs/operating.md: deploying, backing up, moving to PostgreSQL, and outliving failures."""

import os
import re
import resource
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx2
import psycopg
import pytest

from benchmarks.speed.forum import write_forum
from tests.cli import Cli, wait_for_line
from tests.helpers import CONFORMANCE, ROOT, needing
from tests.postgres_cluster import cluster, find_binaries
from tests.released import check, contents, fill
from tests.workflows.helpers import chain, mock_server, new_topic, node, until
from tests.workflows.processes import QUICK, api_of, ended, start

# Each test has the databases that it needs.
pytestmark = pytest.mark.no_database

PAGE = (ROOT / "docs" / "operating.md").read_text()


def block(language, holding=""):
    return next(text for text in re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M) if holding in text)


@pytest.fixture
def postgres():
    with cluster(needing(find_binaries(), "PostgreSQL's server")) as server:
        yield server


@pytest.fixture
def site(tmp_path, postgres):
    cli = Cli(tmp_path, postgres.url)
    cli.env |= QUICK | {"PATH": f"{postgres.binaries}{os.pathsep}{os.environ['PATH']}"}
    return cli


@contextmanager
def worker(cli):
    """Gives the process. Its `log` is there once the block is left."""
    process = cli.start("worker")
    try:
        assert "running" in process.stdout.readline(), process.communicate()
        yield process
    finally:
        process.terminate()
        process.log = process.communicate(timeout=60)[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def proxy(folder, port, upstream_port):
    nginx = needing(shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"), "nginx")
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -keyout posts.key -out posts.pem -subj /CN=localhost"
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    server = block("nginx").replace("/etc/ssl", str(folder))
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{upstream_port}")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {paths} {server} }}"
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(lambda: (folder / "nginx.pid").exists(), seconds=20)
            yield
        finally:
            process.terminate()


@pytest.mark.full
def test_deploying_behind_a_proxy_then_restoring_a_backup(site, postgres):
    port, inner_port = free_port(), free_port()
    address = f"https://posts.example.org:{port}"
    assert set(re.findall(r"^(\w+)=", block("ini"), re.M)) >= {"POSTSFILTER_BASE_URL", "POSTSFILTER_LOG_LEVEL"}
    site.env |= {"POSTSFILTER_BASE_URL": address, "POSTSFILTER_LOG_LEVEL": "info"}
    assert "no issues" in site("check", "--deploy").stdout
    site("import_forum", CONFORMANCE / "forum.jsonl")
    password = site("create_admin", "admin").stdout.split()[-1]

    with ExitStack() as stack:
        server = site.start("serve", "--no-worker", "--port", inner_port)
        stack.callback(server.communicate)
        stack.callback(server.terminate)
        assert address in server.stdout.readline()
        stack.enter_context(proxy(site.folder, port, inner_port))
        headers = {"Host": address.removeprefix("https://"), "Origin": address}
        browser = stack.enter_context(
            httpx2.Client(base_url=f"https://127.0.0.1:{port}", verify=False, headers=headers)
        )

        def health(path):
            answer = httpx2.get(f"http://127.0.0.1:{inner_port}{path}", headers={"Host": "10.0.0.7"})
            return answer.status_code, answer.json()

        assert health("/health/") == (200, {"database": "ok"})
        assert health("/health/workers/") == (503, {"database": "ok", "workers": "none"})
        workers = [stack.enter_context(worker(site)) for _ in range(2)]
        assert health("/health/workers/") == (200, {"database": "ok", "workers": "ok"})

        def send(path, **body):
            cookies = "; ".join(f"{name}={value}" for name, value in jar.items())
            sent = {"Cookie": cookies, "X-CSRFToken": jar.get("postsfilter_csrf", "")}
            answer = browser.request("POST" if body else "GET", path, headers=sent, **body)
            jar.update(each.split(";")[0].split("=", 1) for each in answer.headers.get_list("set-cookie"))
            return answer

        jar = {}
        assert "Secure" in send("/login/").headers["set-cookie"]
        assert send("/login/", data={"username": "admin", "password": password}).status_code == 302
        assert send("/api/posts/?limit=1").json()["next"].startswith(f"{address}/api/posts/")
        long_query = "+OR+".join(f"keywords:{'é' * 30}{number}" for number in range(150))
        assert send(f"/api/posts/?q={long_query}").json()["results"] == []
        workflow = send("/api/workflows/", json={"definition": chain(new_topic())}).json()
        run = send(f"/api/workflows/{workflow['id']}/runs/", json={"draft": True}).json()
        until(lambda: send(f"/api/runs/{run['id']}/").json()["status"] == "success")
        subprocess.run(block("sh", "pg_dump"), shell=True, check=True, cwd=site.folder, env=site.env)
    assert re.search(r"^\d{4}-\S+ INFO: Run 1 of 'Test' ended as success", workers[0].log + workers[1].log, re.M)

    before = contents(site)
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE restored")
    site.env["DATABASE_URL"] = f"{postgres.url.rpartition('/')[0]}/restored"
    subprocess.run(f"set -e\n{block('sh', 'pg_restore')}", shell=True, check=True, cwd=site.folder, env=site.env)
    assert contents(site) == before
    site("run_workflow", "Test")
    assert site("posts", "keywords:quokka", "--count").stdout == "2\n"


@pytest.mark.full
def test_moving_from_sqlite_keeps_everything(site):
    on_sqlite = Cli(site.folder, None)
    on_sqlite.env |= QUICK
    assert "There is no file" in site("copy_from_sqlite", status=1).stderr
    fill(on_sqlite)
    with api_of(on_sqlite, "--no-worker") as call:
        unfinished = start(call, chain(new_topic(title="Bilby")), "Under way")
    before = contents(on_sqlite)
    assert "Set DATABASE_URL" in on_sqlite("copy_from_sqlite", status=1).stderr

    assert "saved filters: 1" in site("copy_from_sqlite").stdout
    assert contents(site) == before
    with api_of(site) as call:
        assert ended(call, unfinished)["status"] == "success"
        assert call("posts/count/?keywords=bilby") == {"count": 1}
    check(site)
    assert "Use a new one" in site("copy_from_sqlite", status=1).stderr


def test_an_older_version_refuses_a_newer_database(tmp_path):
    cli = Cli(tmp_path, None)
    cli("posts", "")
    with closing(sqlite3.connect(tmp_path / "home" / "forum.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'postsfilter', '9999_later', '2030-01-01')")
    assert "upgraded by a newer PostsFilter" in cli("posts", "", status=1).stderr


@pytest.fixture(scope="module")
def large_forum(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "forum.jsonl"
    write_forum(path, 12_000)
    return path


@contextmanager
def held_run(call):
    """A run that has posted once, waits inside its next node until the block is left, and will then post again."""
    release = threading.Event()
    with mock_server(lambda request: (200, release.wait(120))) as server:
        steps = [new_topic("First"), node("Wait", "http_request", url=server.url), new_topic("Second")]
        route = start(call, chain(*steps), "Held")
        until(lambda: server.requests)
        try:
            yield route, release.set
        finally:
            release.set()


@pytest.mark.full
def test_postgresql_crashes_during_an_import_and_during_a_run(site, postgres, large_forum):
    site("import_forum", CONFORMANCE / "forum.jsonl")
    before = contents(site)
    importing = site.start("import_forum", large_forum, "--replace")
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        storing = "SELECT FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = 'postsfilter_posttext'::regclass"
        until(lambda: connection.execute(storing).rowcount)
    postgres.crash()
    message = importing.communicate(timeout=60)[1]
    assert (importing.returncode, "Traceback" in message) == (1, False), message
    assert "The database failed, and nothing was changed" in message
    postgres.start()
    assert contents(site) == before

    key = site("token", "system").stdout.strip()
    with site.serving("--no-worker") as server, worker(site) as working:
        client = httpx2.Client(base_url=server.url, headers={"Authorization": f"Token {key}"})

        def call(route, body=None):
            return client.request("GET" if body is None else "POST", f"/api/{route}", json=body).json()

        with closing(client), held_run(call) as (route, release):
            postgres.crash()
            release()
            wait_for_line(working, "The database failed during a run")
            assert [client.get(path).status_code for path in ("/health/", "/api/posts/")] == [503, 503]
            assert "database cannot be used" in call("posts/")["errors"][0]["message"]
            postgres.start()
            assert ended(call, route)["status"] == "success"
            assert call("posts/count/?keywords=quokka") == {"count": 2}
            assert client.get("/health/").status_code == 200


def limit_files(process, size):
    """To the process, this is a full disk: no file can be written past that size."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.full
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits another process's files.")
def test_the_disk_fills_during_an_import_and_during_a_run(tmp_path, large_forum):
    cli = Cli(tmp_path, None)
    cli.env |= QUICK
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    before = contents(cli)
    importing = cli.start("import_forum", large_forum, "--replace")
    limit_files(importing, 5_000_000)
    message = importing.communicate(timeout=120)[1]
    assert (importing.returncode, "Traceback" in message) == (1, False), message
    assert re.search("nothing was changed.*disk", message)
    assert contents(cli) == before

    with api_of(cli, "--no-worker") as call, worker(cli) as working, held_run(call) as (route, release):
        limit_files(working, 0)
        release()
        wait_for_line(working, "The database failed during a run")
        limit_files(working, resource.RLIM_INFINITY)
        assert ended(call, route)["status"] == "success"
        assert call("posts/count/?keywords=quokka") == {"count": 2}


@pytest.mark.full
def test_a_run_whose_progress_cannot_be_stored_says_so_and_can_be_retried(tmp_path):
    cli = Cli(tmp_path, None)
    cli.env |= QUICK
    with api_of(cli, "--no-worker") as call, worker(cli), held_run(call) as (route, release):
        engine_file = tmp_path / "home" / "forum.sqlite3.engine" / "dbos.sqlite3"
        with closing(sqlite3.connect(engine_file, isolation_level=None)) as engine:
            # The forum's file can still be written, and the engine's own cannot.
            tables = ("operation_outputs", "workflow_status")
            for table in tables:
                engine.execute(f"ALTER TABLE {table} RENAME TO away_{table}")
            release()
            assert "progress could not be stored" in ended(call, route)["error"]
            for table in tables:
                engine.execute(f"ALTER TABLE away_{table} RENAME TO {table}")
        call(f"{route}retry/", {})
        assert ended(call, route)["status"] == "success"
        assert call("posts/count/?keywords=quokka") == {"count": 2}
