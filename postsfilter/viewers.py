"""Who is served over HTTP, and as whom. The API and the pages share these rules."""

from postsfilter import conf
from postsfilter.authors import refuse
from postsfilter.guardian import Guardian


def is_served(guardian: Guardian) -> bool:
    return guardian.is_logged_in or (conf.flag("POSTSFILTER_PUBLIC") and not guardian.access.is_locked_out)


def looking_as(guardian: Guardian, name: str | None) -> Guardian:
    if name is None:
        return guardian
    # Refused before the name is looked up, so that the answer says nothing about it.
    if not guardian.is_admin:
        raise refuse(guardian, "Only an admin may look as someone else.")
    return Guardian.for_username(name).snapshot()
