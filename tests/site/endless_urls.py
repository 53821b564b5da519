import os
import time
from contextlib import contextmanager

from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from postsfilter.api.costs import costly
from postsfilter.db.timeouts import QueryTimeout, time_limit
from postsfilter.site import environment
from postsfilter.site.urls import urlpatterns as site_patterns
from tests.helpers import ENDLESS


@contextmanager
def marked_as_running():
    """A test counts these files."""
    marker = environment.home_folder() / f"running-{os.getpid()}-{time.monotonic_ns()}"
    marker.touch()
    try:
        yield
    finally:
        marker.unlink()


def endless_query(request):
    try:
        with time_limit(float(request.GET.get("seconds", 600))), connection.cursor() as cursor, marked_as_running():
            cursor.execute(f"SELECT {ENDLESS}")
    except QueryTimeout:
        return HttpResponse("stopped")


def endless_export(request):
    async def chunks():
        while True:
            yield b"x" * 65_536

    return StreamingHttpResponse(chunks())


urlpatterns = [
    path("api/posts/count/endless/", costly(endless_query)),
    path("api/posts/export/endless/", costly(endless_export)),
    path("pid/", lambda request: HttpResponse(str(os.getpid()))),
    *site_patterns,
]
