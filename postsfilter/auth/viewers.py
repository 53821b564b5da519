"""Who is served over HTTP, and as whom. The API and the pages share these rules."""

from postsfilter import conf
from postsfilter.permissions.guardian import Guardian, permission_denied


def may_use_site(guardian: Guardian) -> bool:
    return guardian.is_logged_in or (conf.flag("POSTSFILTER_PUBLIC") and not guardian.access.is_locked_out)


def impersonate(guardian: Guardian, name: str | None) -> Guardian:
    if name is None:
        return guardian
    # Refused before the name is looked up, so that the answer says nothing about it.
    if not guardian.is_admin:
        raise permission_denied(guardian, "Only an admin may look as someone else.")
    return Guardian.for_username(name).snapshot()
