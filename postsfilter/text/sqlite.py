"""The name of the keyword index's table."""

from postsfilter.text.backends.base import TABLE as TABLE
