"""Settings of the stand-alone site. What an operator may change comes from the environment."""

import os
from pathlib import Path

from postsfilter.content.validation import MAX_BODY_BYTES
from postsfilter.discovery import plugin_apps
from postsfilter.extras import has_extra
from postsfilter.site import environment

SECRET_KEY = environment.secret_key()
DEBUG = False

_base_url = environment.base_url()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _base_url:
    ALLOWED_HOSTS.append(str(_base_url.hostname))
    CSRF_TRUSTED_ORIGINS = [f"{_base_url.scheme}://{_base_url.netloc}"]
if _base_url and _base_url.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "drf_spectacular_sidecar",
    "postsfilter",
    "postsfilter.site",
    *(["postsfilter_workflows", "postsfilter_reports"] if has_extra("automation") else []),
    *plugin_apps(),
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "postsfilter.site.server.handler.static_files_middleware",
    "postsfilter.web.security.policy_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "postsfilter.site.health.DatabaseFailureMiddleware",
]

ROOT_URLCONF = "postsfilter.site.urls"

# A wheel has the templates inside the app. A checkout has them at its top.
_checkout = Path(__file__).resolve().parents[2]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_checkout / "templates"] if (_checkout / "templates" / "postsfilter").is_dir() else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True

DATABASES = {"default": environment.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Rate limits are counted here while the database takes no writes: two entries for each client.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}}
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BODY_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000

CSRF_FAILURE_VIEW = "postsfilter.site.views.csrf_failure"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "postsfilter:explorer"
# Cookies ignore ports, so Django's own names would clash with any other project on localhost.
SESSION_COOKIE_NAME = "postsfilter_session"
CSRF_COOKIE_NAME = "postsfilter_csrf"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]

globals().update(environment.email_settings())

USE_TZ = True
TIME_ZONE = "UTC"

# Log lines have a timestamp, except at a terminal.
_log_format = "%(levelname)s: %(message)s" if os.isatty(2) else "%(asctime)s %(levelname)s: %(message)s"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": _log_format, "datefmt": "%Y-%m-%dT%H:%M:%S%z"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{app: {"level": environment.log_level()} for app in INSTALLED_APPS if app.startswith("postsfilter")},
        "django.request": {"level": "ERROR"},
    },
}
