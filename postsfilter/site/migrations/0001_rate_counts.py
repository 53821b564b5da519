"""The table of `rate_counts.py` on PostgreSQL. On SQLite that module keeps a file of its own."""

from typing import Any

from django.db import migrations

_CREATE = """
    CREATE UNLOGGED TABLE postsfilter_site_ratecount (
        key text PRIMARY KEY, used bigint NOT NULL, ends_at double precision NOT NULL
    )
"""


def create(_: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(_CREATE)


def drop(_: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE IF EXISTS postsfilter_site_ratecount")


class Migration(migrations.Migration):
    operations = [migrations.RunPython(create, drop)]
