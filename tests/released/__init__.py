"""What a release has promised: its public surface, and the files that it wrote. See docs/compatibility.md."""

import json


def in_site(cli, function, **env):
    """Calls a function of `made` in a process of the site, and gives what it returns."""
    code = f"import json; from tests.released import made; print(json.dumps(made.{function}(), default=str))"
    return json.loads(cli("shell", "-v0", "-c", code, **env).stdout)


def contents(cli):
    return in_site(cli, "every_row")


def fill(cli):
    # Publishing the report asks for these. It is never run.
    needs = {"LLM_MODEL": "openai:unused", "LLM_BASE_URL": "http://model.invalid", "EMAIL_URL": "smtp://mail.invalid"}
    in_site(cli, "make_one_of_each", **{f"POSTSFILTER_{name}": value for name, value in needs.items()})
    cli("run_workflow", "Bugs", "--now", "2026-06-15T12:00:00Z")


def check(cli, release="this one"):
    assert in_site(cli, "use_each") == {
        "login": "dana",
        "session": [{"name": "triage", "query": "tag:bug keywords:wombats"}],
        "token": ["Wombat sightings"],
        "edited": [1],
        "versions": [1],
        "next_run": True,
        "run": ["success", {"text": "1 bugs about wombats"}],
        "report": "Leap day",
        "new_ids_are_free": True,
    }
    if release != "0.1.0":
        expected = {"decisions": [403, 204], "runs": ["success", "waiting"], "thanks": 1, "feed": True}
        assert in_site(cli, "use_what_came_with_0_2") == expected
