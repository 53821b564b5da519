"""Mirrors the django-machina forum of the project that it is installed in."""
