"""The API behind a real `serve`."""

import http.client
import json
import os
import re
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient

from postsfilter.api import export
from postsfilter.auth.tokens import create_token
from postsfilter.testing.factories import PostFactory
from tests.helpers import CONFORMANCE, actor


@pytest.mark.full
@pytest.mark.hypothesis
def test_schemathesis_finds_no_error_and_no_answer_outside_the_schema(cli):
    cli("import_forum", CONFORMANCE / "forum.jsonl")
    key = cli("token", "ada").stdout.strip()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    is_full = os.environ.get("HYPOTHESIS_PROFILE") == "full"
    # With no worker, no generated workflow is run.
    with cli.serving("--no-worker") as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/schema/", "--checks", checks]
        command += ["--header", f"Authorization: Token {key}", "--seed", "1", "--generation-database", "none"]
        command += [
            "--phases",
            "coverage,fuzzing,stateful" if is_full else "fuzzing",
            "--max-examples",
            "100" if is_full else "20",
        ]
        result = subprocess.run(
            [*command, "--suppress-health-check", "all"], cwd=cli.folder, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr
    assert re.search(r"Selected: (\d+)/\1\s+Tested: \1\b", result.stdout)


@pytest.mark.no_database
def test_tokens_long_addresses_and_huge_bodies(cli):
    key = cli("token", "system", "--label", "nightly").stdout.strip()
    with cli.serving() as server:

        def ask(method, path, body=None):
            connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
            connection.request(
                method, path, body, {"Authorization": f"Token {key}", "Content-Type": "application/json"}
            )
            response = connection.getresponse()
            return response.status, json.load(response)

        assert ask("GET", "/api/posts/count/?" + urlencode({"q": "tag:" + "𠀀" * 9990}))[0] == 200
        status, body = ask("POST", "/api/topics/", iter([b" " * 1_000_000] * 3))
        assert (status, "too large" in body["errors"][0]["message"]) == (413, True)
        assert ask("POST", "/api/topics/", iter([b'{"title": "In', b' chunks", "raw": "x"}']))[0] == 201
        token_id, *listed = cli("token", "--list").stdout.split()
        assert listed[-2:] == ["system", "nightly"]
        cli("token", "--revoke", token_id)
        assert ask("GET", "/api/posts/")[0] == 401
        assert "--port" in cli("serve", "--port", urlsplit(server.url).port, status=1).stderr


@pytest.mark.no_database
def test_the_documented_production_settings_pass_the_deployment_check(cli):
    assert "no issues" in cli("check", "--deploy", POSTSFILTER_BASE_URL="https://posts.example.org").stdout


@pytest.mark.django_db(transaction=True)
def test_under_asgi_an_export_reads_a_page_only_when_it_is_asked_for(monkeypatch):
    for _ in range(4):
        PostFactory(raw="word " * 20_000)
    headers, pages = {"Authorization": f"Token {create_token(actor('system'))}"}, []
    serialize = export.serialize_posts
    monkeypatch.setattr(export, "PAGE_SIZE", 1)
    monkeypatch.setattr(export, "serialize_posts", lambda *given, **more: pages.append(1) or serialize(*given, **more))

    async def pages_read_at_each_chunk():
        response = await AsyncClient().get("/api/posts/export/?format=jsonl", headers=headers)
        return [len(pages) async for chunk in response if chunk]

    assert async_to_sync(pages_read_at_each_chunk)() == [1, 2, 3, 4]
