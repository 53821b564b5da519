"""Finding installed plugins. Settings modules use this, so it imports neither Django nor a plugin."""

from importlib import metadata


def entry_points() -> list[metadata.EntryPoint]:
    """The plugins' entry points, sorted so that when two plugins claim one name, the same one is always refused."""
    return sorted(metadata.entry_points(group="postsfilter.plugins"), key=lambda point: (point.name, point.value))


def get_app_name(entry_point: metadata.EntryPoint) -> str:
    """A plugin's Django app is the package that holds its entry point's module."""
    return entry_point.module.rpartition(".")[0] or entry_point.module


def plugin_apps() -> list[str]:
    """The app of every installed plugin, for INSTALLED_APPS."""
    return list(dict.fromkeys(map(get_app_name, entry_points())))
