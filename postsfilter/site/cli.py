"""`postsfilter …`, which is `python manage.py …`: Django's commands, on a database that sets itself up."""

import io
import os
import signal
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from postsfilter.site.upgrading import bring_up_database

_MAIN_COMMANDS = (
    *("import_forum", "posts", "serve", "token", "create_admin"),
    *("export_forum", "demo", "reindex", "copy_from_sqlite"),
)
_AUTOMATION_COMMANDS = ("run_workflow", "import_workflow", "export_workflow", "worker", "research", "mcp")
_LONG_LIVED_COMMANDS = ("serve", "worker")
_NEED_NO_TABLES = {
    "check",
    "dbshell",
    "diffsettings",
    "makemigrations",
    "migrate",
    "showmigrations",
    "sqlmigrate",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "postsfilter.site.settings")
    # Like Ctrl-C, so that a transaction is undone and temporary files go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        _run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted. Whatever was unfinished has been undone.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except DatabaseError as error:
        sys.exit(f"The database cannot be used: {str(error).strip()}")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(str(error))
    except ImproperlyConfigured as error:
        driver_hint = " Run: pip install 'django-postsfilter[postgres]'" if "psycopg" in str(error) else ""
        sys.exit(f"{error}{driver_hint}")


def _run(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(version("django-postsfilter"))
        return
    _set_up_django()
    if arguments in ([], ["-h"], ["--help"]):
        print(_usage())
        return
    name = arguments[0]
    if name in _AUTOMATION_COMMANDS and name not in get_commands():
        sys.exit("This needs the extra `automation`: pip install 'django-postsfilter[automation]'")
    if name in get_commands() and name not in _NEED_NO_TABLES and not {"-h", "--help"} & set(arguments):
        _bring_up_database(waits=name in _LONG_LIVED_COMMANDS)
    execute_from_command_line(["postsfilter", *arguments])


def _bring_up_database(waits: bool) -> None:
    # It imports the models, which need Django to be set up.
    from postsfilter.db.outages import retry_during_outage

    if waits:
        retry_during_outage(bring_up_database)
    else:
        bring_up_database()


def _set_up_django() -> None:
    try:
        django.setup()
    except (ImportError, SyntaxError) as error:
        raise ImproperlyConfigured(f"An app or plugin cannot be imported: {error}. Mend or uninstall it.") from error


def _usage() -> str:
    names = [name for name in (*_MAIN_COMMANDS, *_AUTOMATION_COMMANDS) if name in get_commands()]
    lines = [f"  {name:<17}{load_command_class(get_commands()[name], name).help}" for name in names]
    closing = "`postsfilter COMMAND --help` explains one, and `postsfilter help` lists Django's own too."
    return "\n".join(["Usage: postsfilter COMMAND …", "", *lines, "", closing])
