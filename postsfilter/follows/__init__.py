"""Following a saved filter, by Atom feed or by e-mail. Each is read with the follower's rights at that moment."""

from postsfilter.extensions.registry import Registry
from postsfilter.follows import digests
from postsfilter.follows.digests import get_address as get_address


def register(registry: Registry) -> None:
    registry.add_periodic_task("send_digests", digests.send_due, seconds=60, when=digests.has_due)
