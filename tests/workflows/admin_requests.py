"""Requests as an admin. They share one client, because a new one takes long to index the static files."""

from django.contrib.auth.models import User
from django.test import Client

_client = Client()


def admin_client():
    login, is_new = User.objects.get_or_create(username="boss", is_superuser=True)
    if is_new:
        _client.cookies.clear()
        _client.force_login(login)
    return _client


def call(method, route, body=None):
    response = getattr(admin_client(), method)(f"/api/{route}", body, content_type="application/json")
    return response.status_code, response.json()
