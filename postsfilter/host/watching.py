"""Notes which of a host's rows a transaction changes, and mirrors them after its commit.

Only ids are noted, and the rows are read afresh. So what a rollback leaves noted does no harm at the next commit.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Any

from django.apps import apps
from django.db import connections, transaction
from django.db.models import Model, signals

from postsfilter import conf
from postsfilter.db.batches import batched
from postsfilter.db.connection import forum_connection
from postsfilter.extensions.host import HostForum
from postsfilter.extensions.registry import registry
from postsfilter.extensions.summary import Summary
from postsfilter.host.comparing import live_ids
from postsfilter.host.dependencies import Dependency, find_dependencies
from postsfilter.host.kinds import MEMBERS, POSTS, SMALL_KINDS, TAGS, TOPICS, Kind
from postsfilter.host.records import Problems
from postsfilter.host.syncing import STALE_WARNING, catch_up
from postsfilter.host.updating import is_mirror_of_host, updating
from postsfilter.host.validation import find_mistakes_in

logger = logging.getLogger("postsfilter.host")

_DISPATCH_UID = "postsfilter.host"


class _Pending(threading.local):
    def __init__(self) -> None:
        # By database alias, the ids of each kind that changed. A small kind has an entry, but no ids.
        self.ids: dict[str, dict[Kind, set[int]]] = defaultdict(lambda: defaultdict(set))


_pending = _Pending()
_dependencies: dict[HostForum, dict[type[Model], set[Dependency]]] = {}


def follow(forum: HostForum) -> None:
    """Connect the signals of a newly declared forum, and add its periodic pass. A system check reports a bad one."""
    if len(registry.host_forums) > 1 or find_mistakes_in(forum):
        return
    registry.add_periodic_task("sync", catch_up, seconds=partial(conf.get_number, "POSTSFILTER_SYNC_SECONDS"))
    _dependencies[forum] = find_dependencies(forum)
    # Each model is named, because a receiver for all would slow down every deletion in the project.
    for model in apps.get_models(include_auto_created=True):
        if _dependencies_of(model):
            signals.pre_save.connect(_before_save, model, dispatch_uid=_DISPATCH_UID)
            signals.post_save.connect(_after_save, model, dispatch_uid=_DISPATCH_UID)
            signals.pre_delete.connect(_before_delete, model, dispatch_uid=_DISPATCH_UID)
            signals.m2m_changed.connect(_on_m2m_change, model, dispatch_uid=_DISPATCH_UID)


def _dependencies_of(model: type[Model]) -> list[Dependency]:
    forums = registry.host_forums
    by_model = _dependencies.get(forums[0], {}) if len(forums) == 1 else {}
    return [each for watched, found in by_model.items() if issubclass(model, watched) for each in found]


def _never_raising(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> None:
        try:
            function(*arguments, **keywords)
        except Exception:
            logger.critical("The mirror could not follow a change. %s", STALE_WARNING, exc_info=True)

    return wrapper


@_never_raising
def _before_save(sender: type[Model], instance: Model, using: str, **_: Any) -> None:
    """Keep the stored values of watched columns, and of keys that may be about to point elsewhere."""
    vars(instance).pop("_postsfilter_stored", None)
    dependencies = _dependencies_of(sender)
    names = {name for each in dependencies for name in _attnames(sender, each)}
    names |= {each.key for each in dependencies if each.key != "pk"}
    if names and instance.pk is not None:
        rows = sender._base_manager.using(using).filter(pk=instance.pk).values(*names)
        vars(instance)["_postsfilter_stored"] = next(iter(_query(rows, using)), {})


@_never_raising
def _after_save(sender: type[Model], instance: Model, created: bool, using: str, update_fields: Any, **_: Any) -> None:
    stored = vars(instance).pop("_postsfilter_stored", None)
    if update_fields == {"last_login"}:
        return
    for each in _dependencies_of(sender):
        names = _attnames(sender, each)
        is_same = not names or (stored and all(stored[name] == getattr(instance, name) for name in names))
        if each.only_deletions or (each.columns is not None and not created and is_same):
            continue
        _note(each.kind, each.path, {getattr(instance, each.key), (stored or {}).get(each.key)}, using)
    _schedule(using)


@_never_raising
def _before_delete(sender: type[Model], instance: Model, using: str, **_: Any) -> None:
    """This runs inside the deletion's transaction, while the rows that refer to the instance can still be found."""
    for each in _dependencies_of(sender):
        _note(each.kind, each.path, {getattr(instance, each.key)}, using)
    _schedule(using)


@_never_raising
def _on_m2m_change(sender: type[Model], instance: Model, action: str, pk_set: Any, using: str, **_: Any) -> None:
    """The `pre_` actions are sent inside the change's transaction, before any link is removed."""
    if not action.startswith("pre_"):
        return
    for each in _dependencies_of(sender):
        if each.far_side and isinstance(instance, each.far_side[1]):
            _note(each.kind, each.far_side[0], {instance.pk}, using)
            _note(each.kind, each.path, pk_set or (), using)
        else:
            _note(each.kind, each.path, {instance.pk}, using)
    _schedule(using)


def _attnames(model: Any, dependency: Dependency) -> list[str]:
    return [model._meta.get_field(name).attname for name in dependency.columns or ()]


def _note(kind: Kind, path: str, keys: Collection[Any], using: str) -> None:
    """Note the rows of a kind whose `path` leads to one of the keys."""
    ids = _pending.ids[using][kind]
    if kind.is_small:
        return
    keys = [key for key in keys if key is not None]
    if not path:
        ids.update(map(int, keys))
        return
    rows = getattr(registry.host_forums[0], kind.attribute).queryset.model._base_manager.using(using)
    for batch in batched(keys):
        ids.update(_query(rows.filter(**{f"{path}__in": batch}).values_list("pk", flat=True), using))


def _query(rows: Any, using: str) -> list[Any]:
    """Run a query in a savepoint, so that its failure cannot spoil the host's transaction."""
    if not connections[using].in_atomic_block:
        return list(rows)
    with transaction.atomic(using):
        return list(rows)


def _schedule(using: str) -> None:
    """The first callback of a transaction does all its work. Any of them may be dropped by a savepoint's rollback."""
    if _pending.ids.get(using):
        transaction.on_commit(partial(_mirror_pending, using), using)


@_never_raising
def _mirror_pending(using: str) -> None:
    changed = _pending.ids.pop(using, None)
    if not changed or len(registry.host_forums) != 1 or not is_mirror_of_host():
        return
    summary = Summary()
    with updating(registry.host_forums[0], Problems(summary), summary) as updater:
        steps: list[Callable[[], None]] = [partial(updater.update_members, changed[MEMBERS])]
        # A member who comes back to the mirror may be missing from its groups.
        has_new_members = live_ids(MEMBERS, changed[MEMBERS]) != changed[MEMBERS]
        if has_new_members or any(kind in changed for kind in SMALL_KINDS):
            steps.append(partial(updater.update_permissions, with_tags=TAGS in changed))
        steps.append(partial(updater.update_topics, changed[TOPICS]))
        steps.append(partial(updater.update_posts, changed[POSTS], changed[TOPICS]))
        # Each step has a savepoint, so that a post which fails does not hold back a withdrawn permission.
        for step in steps:
            _never_raising(transaction.atomic(forum_connection().alias)(step))()
