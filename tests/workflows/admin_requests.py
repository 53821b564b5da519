"""Requests as an admin."""

from django.contrib.auth.models import User
from django.test import Client

from tests.helpers import api_client


def admin_client():
    client = Client()
    client.force_login(User.objects.get_or_create(username="boss", is_superuser=True)[0])
    return client


def call(method, route, body=None):
    response = getattr(admin_client(), method)(f"/api/{route}", body, content_type="application/json")
    return response.status_code, response.json()


def call_as_ada(method, route, body=None):
    response = getattr(api_client("ada"), method)(f"/api/{route}", body, content_type="application/json")
    return response.status_code, response.json() if response.content else None
