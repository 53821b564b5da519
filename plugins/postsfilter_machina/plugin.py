"""The entry point. It imports nothing of machina's unless the project uses machina."""

from django.apps import apps
from django.core import checks

from postsfilter.plugins import Registry


def register(registry: Registry) -> None:
    if apps.is_installed("machina"):
        from postsfilter_machina.forum import MachinaForum, check_rule

        registry.add_host_forum(MachinaForum())
        checks.register(check_rule)
