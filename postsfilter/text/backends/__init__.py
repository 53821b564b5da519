"""The back ends of the keyword index: one class for each database."""

from postsfilter.text.backends.base import BaseTextBackend
from postsfilter.text.backends.postgresql import PostgreSQLBackend
from postsfilter.text.backends.sqlite import SQLiteBackend

# By Django's `connection.vendor`.
BACKENDS: dict[str, BaseTextBackend] = {"sqlite": SQLiteBackend(), "postgresql": PostgreSQLBackend()}
