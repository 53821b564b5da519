from django.http import JsonResponse
from rest_framework.response import Response
from rest_framework.views import APIView

from reports.models import Report


def search(request):
    return JsonResponse({"posts": Report.search(request.user, request.GET["q"])})


def ask(request):
    report = Report.file(request.user, "A question", request.POST["text"])
    if "fail" in request.POST:
        raise RuntimeError("The project's own code failed after the post was written.")
    return JsonResponse({"url": report.post.url})


class Ping(APIView):
    def get(self, request):
        return Response("pong")
