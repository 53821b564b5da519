from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser

from postsfilter import conf
from postsfilter.management import PostsFilterCommand
from postsfilter.permissions import Guardian
from postsfilter_workflows.nodes.reading import public_actor


class Command(PostsFilterCommand):
    help = "Serve the forum to an assistant over MCP, on standard input and output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--as", dest="actor", metavar="NAME", help="Default: what everyone may see.")
        parser.add_argument("--allow-writes", action="store_true", help="Offer the tools that post and tag.")
        parser.add_argument(
            "--allow-wider-audience",
            action="store_true",
            help="Let them write for people who may not read what the assistant has read.",
        )

    def handle(self, *, actor: str | None, allow_writes: bool, allow_wider_audience: bool, **_: Any) -> None:
        from postsfilter_reports.mcp.memory import SessionMemory
        from postsfilter_reports.mcp.server import build_server
        from postsfilter_workflows.engine import foreground, worker

        actor = actor or public_actor()
        server = build_server(
            Guardian.for_username(actor),
            allow_writes or conf.get_bool("POSTSFILTER_MCP_WRITES"),
            research_actor=actor,
            start_run=lambda definition, dry_run: foreground.start(definition, None, {"dry_run": dry_run}),
            memory=None if allow_wider_audience else SessionMemory(),
        )
        with suppress(KeyboardInterrupt), worker.engine():
            server.run("stdio")
