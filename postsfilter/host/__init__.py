"""Mirrors a host project's own models: a first load, signals after each commit, and a periodic pass."""

from postsfilter.host.syncing import sync_host_forum
from postsfilter.host.updating import is_mirror_of_host
from postsfilter.host.watching import follow

__all__ = ["follow", "is_mirror_of_host", "sync_host_forum"]
