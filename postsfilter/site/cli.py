"""The `postsfilter` command, which is also `manage.py`. It migrates the database, then runs a Django command."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from postsfilter.site import environment
from postsfilter.site.upgrading import migrate_database

_FORUM_COMMANDS = ("import_forum", "sync", "posts", "topics", "summary", "serve", "token", "create_admin")
_MAINTENANCE_COMMANDS = ("export_forum", "demo", "reindex", "embed", "run_tasks", "copy_from_sqlite")
_AUTOMATION_COMMANDS = ("run_workflow", "import_workflow", "export_workflow", "worker", "research", "mcp")
_LONG_LIVED_COMMANDS = ("serve", "worker", "run_tasks")
_NO_MIGRATE_COMMANDS = {"check", "dbshell", "diffsettings", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "postsfilter.site.settings")
    # Treat SIGTERM like Ctrl-C, so that a transaction is rolled back and temporary files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    environment.collect_garbage_seldom()
    atexit.register(gc.freeze)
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
        # The reader, such as `head`, has closed the pipe. Python must not flush into it at exit.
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
    try:
        django.setup()
    except (ImportError, SyntaxError) as error:
        raise ImproperlyConfigured(f"An app or plugin cannot be imported: {error}. Mend or uninstall it.") from error
    if arguments in ([], ["-h"], ["--help"]):
        print(_usage())
        return
    name = arguments[0]
    if name in _AUTOMATION_COMMANDS and name not in get_commands():
        sys.exit("This needs the extra `automation`: pip install 'django-postsfilter[automation]'")
    if name in get_commands() and name not in _NO_MIGRATE_COMMANDS and not {"-h", "--help"} & set(arguments):
        # This imports the models, so Django has to be set up first.
        from postsfilter.db.outages import retry_during_outage

        if name in _LONG_LIVED_COMMANDS:
            retry_during_outage(migrate_database)
        else:
            migrate_database()
    execute_from_command_line(["postsfilter", *arguments])


def _usage() -> str:
    commands = get_commands()
    names = [name for name in (*_FORUM_COMMANDS, *_MAINTENANCE_COMMANDS, *_AUTOMATION_COMMANDS) if name in commands]
    lines = [f"  {name:<17}{load_command_class(commands[name], name).help}" for name in names]
    closing = "`postsfilter COMMAND --help` explains one, and `postsfilter help` lists Django's own too."
    return "\n".join(["Usage: postsfilter COMMAND …", "", *lines, "", closing])
