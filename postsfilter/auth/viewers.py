"""Who may use the site, and who may view it as someone else. The API and the pages share these rules."""

from postsfilter import conf
from postsfilter.permissions.guardian import Guardian, permission_denied


def may_use_site(guardian: Guardian) -> bool:
    return guardian.is_logged_in or (conf.get_bool("POSTSFILTER_PUBLIC") and not guardian.access.is_locked_out)


def impersonate(guardian: Guardian, name: str | None) -> Guardian:
    """Return the guardian of the actor that an `as` parameter names. Only an admin may use that parameter."""
    if name is None:
        return guardian
    # The check comes before the lookup, so that the error does not reveal whether the name exists.
    if not guardian.is_admin:
        raise permission_denied(guardian, "Only an admin may look as someone else.")
    return Guardian.for_username(name).snapshot()
