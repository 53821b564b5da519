from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response


class Enveloping(JSONRenderer):
    def render(self, data, *args, **kwargs):
        return super().render({"envelope": data}, *args, **kwargs)


def always_fine(error, context):
    return Response("Fine")
