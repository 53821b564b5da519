"""Reads a running Discourse database, in one read-only snapshot."""

import re
from contextlib import closing
from typing import Any

from django.utils import timezone

from postsfilter.extensions.sources import Source
from postsfilter.sources.discourse import converter, settings
from postsfilter.sources.errors import SourceError
from postsfilter.sources.progress import progress_bar
from postsfilter.sources.staging import Staging
from postsfilter.sources.tables import Tables

# information_schema would hide the columns that the role may not read, so permissions could go missing unnoticed.
_SELECT_COLUMNS = """
    SELECT attname FROM pg_attribute
    WHERE attrelid = to_regclass('public.' || quote_ident(%s)) AND attnum > 0 AND NOT attisdropped
"""


def read(source: Source, staging: Staging) -> None:
    try:
        import psycopg
    except ImportError:
        raise SourceError("Reading a database needs its driver: pip install 'django-postsfilter[postgres]'.") from None
    try:
        params: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(source.location)
    except psycopg.Error:
        # The driver's message would repeat the URL, password and all.
        raise SourceError("This is not a database URL. Percent-encode special characters in it.") from None
    # A password with an unencoded @ spills into the host.
    host = re.sub(".*@", "", params.get("host", "this machine"))
    name = staging.summary.source = f"the database {params.get('dbname', '')} on {host}"
    if "@" in params.get("host", "").lstrip("@"):
        raise SourceError("This database URL has a second @. Write the one in the password as %40.")
    started = timezone.now()
    with closing(Tables("discourse", converter.COLUMNS)) as tables:
        try:
            with psycopg.connect(**{"connect_timeout": 15, **params, "client_encoding": "UTF8"}) as connection:
                connection.read_only = True
                connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
                _copy_tables(connection, tables, name)
        except psycopg.Error as error:
            raise SourceError.at(name, None, str(error).strip().splitlines()[0]) from None
        converter.stage(tables, staging, name)
    staging.forum.exported_at = staging.as_of = started


def _copy_tables(connection: Any, tables: Tables, name: str) -> None:
    from psycopg import sql

    connection.execute("SET LOCAL datestyle = 'ISO'; SET LOCAL timezone = 'UTC'; SET LOCAL row_security = off")
    with progress_bar("Reading", None, " rows") as bar:
        for table, needed in tables.columns.items():
            columns = sorted(needed & {row[0] for row in connection.execute(_SELECT_COLUMNS, [table])})
            if not columns:
                continue
            tables.declare(table, f"{name}, table {table}")
            statement = sql.SQL("COPY (SELECT {} FROM public.{}) TO STDOUT").format(
                sql.SQL(", ").join(map(sql.Identifier, columns)), sql.Identifier(table)
            )
            with connection.cursor().copy(statement) as copy:
                for number, cells in enumerate(copy.rows(), start=1):
                    values = dict(zip(columns, cells, strict=True))
                    if settings.is_row_needed(table, values):
                        tables.add(table, values, number)
                    bar.update()
