"""The core's management commands, and the base class and terminal output that all commands share."""

from postsfilter.management.base import PostsFilterCommand, QueryParser
from postsfilter.management.terminal import format_problem, printable
from postsfilter.management.waiting import run_until_stopped
