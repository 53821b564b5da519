import json
import os
from contextlib import contextmanager
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction
from django.test import Client

from postsfilter import Guardian, PostsFilter
from postsfilter.auth.tokens import create_token
from postsfilter.models import Member
from postsfilter.sources.importing import import_forum

ROOT = Path(__file__).parent.parent
CONFORMANCE = ROOT / "tests" / "conformance"
NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
ACTORS = ["anonymous", "sam", "kim", "lee", "mod", "ada"]


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


CASES = read_jsonl(CONFORMANCE / "cases.jsonl")


def actor(name):
    return Guardian.for_username(name)


def run(query, name="anonymous", **options):
    return PostsFilter(query, guardian=actor(name), **{"now": NOW, **options})


def ids(query, name="anonymous", **options):
    return list(run(query, name, **options).search().values_list("id", flat=True))


def api_client(name, **options):
    """A client with a token of that member or built-in actor."""
    headers = {} if name == "anonymous" else {"Authorization": f"Token {create_token(actor(name))}"}
    return Client(headers=headers, **options)


def browser_client(name, **options):
    """A client with a session, whose login is linked to that member."""
    client = Client(**options)
    if name != "anonymous":
        login, _ = User.objects.get_or_create(username=f"{name}-login")
        Member.objects.filter(username=name).update(user=login)
        client.force_login(login)
    return client


def real_dump(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.is_dir():
        pytest.skip(f"The Stack Exchange dump {path} is absent. It is not part of the repository.")
    return path


@contextmanager
def imported_for_module(source, django_db_blocker):
    """Import once for many tests, each of which still rolls back its own changes."""
    with django_db_blocker.unblock(), transaction.atomic():
        import_forum(source)
        yield
        transaction.set_rollback(True)


ENDLESS = "EXISTS (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT 1 FROM n WHERE i < 0)"


def output_of(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def needing(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed.")
    return found


def expected_ids(query, name="ada"):
    return next(case["ids"][name] for case in CASES if case["query"] == query)
