"""The `page` decorator, for pages that only admins may open."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponseBase

from postsfilter.permissions import permission_denied
from postsfilter.web import View, Visit, page
from postsfilter_workflows.api.base import ADMINS_ONLY


def admin_page(*methods: str) -> Callable[[View], View]:
    def decorate(handler: View) -> View:
        @wraps(handler)
        def checked(visit: Visit, **path: Any) -> HttpResponseBase:
            if not visit.caller.is_admin:
                raise permission_denied(visit.caller, ADMINS_ONLY)
            return handler(visit, **path)

        return page(*methods, needs_login=True)(checked)

    return decorate
