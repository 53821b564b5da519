"""Finding installed plugins. Settings modules use this, so it imports neither Django nor a plugin."""

from importlib import metadata

ENTRY_POINT_GROUP = "postsfilter.plugins"


def entry_points() -> list[metadata.EntryPoint]:
    """In a fixed order, so that of two plugins with one filter name, the same one is refused each time."""
    return sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda each: (each.name, each.value))


def app_of(entry_point: metadata.EntryPoint) -> str:
    """A plugin's Django app: the package that holds its entry point's module."""
    return entry_point.module.rpartition(".")[0] or entry_point.module


def plugin_apps() -> list[str]:
    """The app of every installed plugin, for INSTALLED_APPS."""
    return list(dict.fromkeys(map(app_of, entry_points())))
