"""Health checks for monitors, and the 503 response that visitors get while the database is down."""

import logging

from django.apps import apps
from django.db import Error, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from postsfilter.api.errors import errors_body
from postsfilter.db.connection import close_if_broken
from postsfilter.discourse.status import get_status
from postsfilter.language import Problem
from postsfilter.models import Forum
from postsfilter.tasks.monitoring import find_problems

logger = logging.getLogger(__name__)

# The components that each health check covers.
PATHS = {
    "/health/": ("database",),
    "/health/workers/": ("database", "workers"),
    "/health/tasks/": ("database", "tasks"),
    "/health/sync/": ("database", "sync"),
}

_UNAVAILABLE = "The database cannot be used just now. Try again shortly; the server's log says why."


def check(path: str) -> tuple[int, dict[str, str]]:
    """Return the HTTP status and JSON body of a health check. They are public, so they give no details."""
    states = {"database": "ok"}
    try:
        close_if_broken()
        Forum.objects.exists()
        if "workers" in PATHS[path]:
            states["workers"] = "ok" if _has_worker() else "none"
        if "tasks" in PATHS[path]:
            states["tasks"] = "stuck" if find_problems() else "ok"
        if "sync" in PATHS[path]:
            states["sync"] = "stale" if (status := get_status()) and status.is_stale else "ok"
    except Error as error:
        _log_failure(error)
        states = {"database": "unavailable"}
    return 200 if set(states.values()) == {"ok"} else 503, states


class DatabaseFailureMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        _log_failure(error)
        if request.path.startswith("/api/"):
            return JsonResponse(errors_body(Problem(_UNAVAILABLE)), status=503)
        # Plain text, because rendering a page needs the database.
        return HttpResponse(_UNAVAILABLE, content_type="text/plain", status=503)


def _has_worker() -> bool:
    if not apps.is_installed("postsfilter_workflows"):
        return False
    from postsfilter_workflows.engine.liveness import is_any_alive

    return is_any_alive()


def _log_failure(error: Exception) -> None:
    logger.error("The database failed: %s", " ".join(str(error).split()))
