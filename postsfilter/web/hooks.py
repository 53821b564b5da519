"""The address that a Discourse forum sends its webhooks to."""

import msgspec
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from postsfilter.api.errors import errors_body
from postsfilter.discourse import get_connection, is_connected
from postsfilter.discourse.sync import hints
from postsfilter.language import Problem


@csrf_exempt
@require_POST
def discourse_hook(request: HttpRequest) -> HttpResponse:
    connection = get_connection()
    signature = request.headers.get("X-Discourse-Event-Signature", "")
    if connection is None or not hints.is_signed(request.body, signature, connection.webhook_secret):
        return JsonResponse(errors_body(Problem("The webhook's signature is missing or wrong.")), status=403)
    try:
        payload = msgspec.json.decode(request.body, type=dict)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return JsonResponse(errors_body(Problem("Set the webhook's content type to application/json.")), status=400)
    # Before a first sync there is nothing to update. An error would make Discourse switch the webhook off.
    if is_connected():
        hints.take_hint(payload)
    return JsonResponse({"ok": True})
