"""A forum: its state, its configuration and every way to change it."""

import dataclasses
import secrets

from tests.discourse.server import dumps, loading, schema, settings
from tests.discourse.server.changes.people import PeopleChanges
from tests.discourse.server.changes.plugins import PluginChanges
from tests.discourse.server.changes.posts import PostChanges
from tests.discourse.server.changes.taxonomy import TaxonomyChanges
from tests.discourse.server.changes.topics import TopicChanges
from tests.discourse.server.counters import recount
from tests.discourse.server.dialect import NEW
from tests.discourse.server.keys import API_KEY, SCOPES
from tests.discourse.server.store import atomic


class Forum(PostChanges, TopicChanges, PluginChanges, PeopleChanges, TaxonomyChanges):
    """`Forum(path)` opens a state file that exists, even one that another process is serving."""

    @classmethod
    def create(cls, source=None, path=":memory:", dialect=NEW):
        """`source` is a .sql dump or a .jsonl archive, either of which may be gzipped."""
        forum = cls(path)
        with forum.transaction():
            for statement in schema.creation_statements():
                forum.execute(statement)
            forum.insert("_keys", key=API_KEY, scopes="")
            if source is None:
                for group_id, name in schema.AUTOMATIC_GROUPS.items():
                    level = {schema.EVERYONE: 3, schema.MODERATORS: 0}.get(group_id, 1)
                    forum.insert("groups", id=group_id, name=name, automatic=True, visibility_level=level)
            else:
                loading.load(forum, source)
            loading.derive(forum)
            if source is None:
                forum._refresh_automatic_groups(schema.SYSTEM)
            forum.use(dialect)
        return forum

    def write_backup(self, path):
        dumps.write(self, path)
        return path

    @atomic
    def use(self, dialect=None, **switches):
        """Switch to OLD or NEW, or change single fields of the dialect."""
        dialect = dataclasses.replace(dialect or self.dialect, **switches)
        self.configure(dialect=dataclasses.asdict(dialect))
        for group_id, name in schema.PSEUDO_GROUPS.items():
            if not dialect.pseudo_groups:
                self.delete("groups", id=group_id, automatic=True)
            elif not self.find("groups", id=group_id):
                # An early date, because the importer dates a backup by its newest row.
                columns = {"automatic": True, "visibility_level": 3, "created_at": "2005-01-01 00:00:00"}
                self.insert("groups", id=group_id, name=name, **columns)
        recount(self)

    @atomic
    def set_settings(self, **values):
        """A list is joined with |. None restores the default."""
        for name, value in values.items():
            if name not in settings.DEFAULTS:
                raise LookupError(f"The setting {name} is not modelled.")
            self.delete("site_settings", name=name)
            if value is not None:
                self.insert("site_settings", name=name, value=settings.to_column(value))

    def create_key(self, user=None, scopes=()):
        """Without a user, the key is for all users. Without scopes, it covers every route."""
        if unknown := set(scopes) - SCOPES.keys():
            raise LookupError(f"There is no scope {unknown.pop()}.")
        key = secrets.token_hex(32)
        self.insert("_keys", key=key, user_id=None if user is None else self.user(user)["id"], scopes=" ".join(scopes))
        return key

    def revoke_key(self, key):
        self.delete("_keys", key=key)

    def limit_rate(self, key=None, ip=None, explorer=None, solved=None):
        """Each limit is (requests, seconds), or None. Discourse's are (60, 60), (50, 10), (2, 10) and (4, 30)."""
        self.configure(rate_limits={"key": key, "ip": ip, "explorer": explorer, "solved": solved})

    def enable_login_provider(self, secret, host="*"):
        self.set_settings(enable_discourse_connect_provider=True, discourse_connect_provider_secrets=f"{host}|{secret}")

    def log_in(self, user):
        """Set who is logged in to the forum in every browser, for DiscourseConnect. None is nobody."""
        self.configure(logged_in_user=None if user is None else self.user(user)["id"])

    def run_explorer_on(self, database_url):
        """Have Data Explorer use this PostgreSQL database, or SQLite again with None."""
        self.configure(explorer_database=database_url)
