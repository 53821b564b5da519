import codecs
import io

import pytest
from django.core.management import CommandError, call_command

from tests.helpers import api_client

pytestmark = pytest.mark.usefixtures("forum")


def exported(**parameters):
    return api_client("sam").get("/api/posts/export/", {"q": "topic:1", **parameters})


def printed(*flags):
    output = io.StringIO()
    call_command("posts", "topic:1", *flags, stdout=output)
    return output.getvalue()


def test_the_api_adds_one_only_when_asked():
    plain = exported().getvalue()
    assert plain.startswith(b'"id",')
    assert exported(bom="true").getvalue() == codecs.BOM_UTF8 + plain


def test_the_command_adds_one_only_when_asked():
    plain = printed("--format", "csv")
    assert plain.startswith('"id",')
    assert printed("--format", "csv", "--bom") == "\ufeff" + plain


def test_other_formats_refuse_it():
    refused = exported(bom="true", format="jsonl")
    assert (refused.status_code, "only for CSV" in refused.text) == (400, True)
    with pytest.raises(CommandError, match="needs --format csv"):
        printed("--format", "json", "--bom")
