"""The site's settings and routes, with views that never end. DJANGO_SETTINGS_MODULE names this module."""

from postsfilter.site.settings import *  # noqa: F403

ROOT_URLCONF = "tests.site.endless_urls"
