"""Importing a module of this package registers its routes."""

from tests.discourse.server.routes import (
    categories,
    editing,
    explorer,
    lists,
    login,
    people,
    plugins,
    posting,
    posts,
    site,
    tags,
    topics,
)
from tests.discourse.server.web import ROUTES
