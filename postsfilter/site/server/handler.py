"""Django's ASGI handler, changed to hand a request over to its thread once and not for each middleware."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from servestatic.middleware import ServeStaticMiddleware

GetResponse = Callable[[HttpRequest], HttpResponseBase]


class SynchronousHandler(ASGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


def static_files_middleware(get_response: GetResponse) -> GetResponse:
    """ServeStatic's middleware is asynchronous, so only the requests for static files go through it."""
    serve: Any = async_to_sync(ServeStaticMiddleware(sync_to_async(get_response)).__call__)
    return lambda request: (serve if request.path.startswith(settings.STATIC_URL) else get_response)(request)
