"""What the project had before PostsFilter, on top of what `startproject` wrote."""

import os

import django
from config.generated import *  # noqa: F403
from config.generated import BASE_DIR, DATABASES, INSTALLED_APPS, TEMPLATES

INSTALLED_APPS += ["rest_framework", "accounts", "reports", "workflows", "plugins"]
AUTH_USER_MODEL = "accounts.Account"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"]["ATOMIC_REQUESTS"] = True
TEMPLATES[0]["DIRS"] = [BASE_DIR / "templates"]
STATIC_URL, STATIC_ROOT = "assets/", BASE_DIR / "collected"
USE_THOUSAND_SEPARATOR = True
TIME_ZONE = "Asia/Tokyo"

if os.environ.get("HASHED_STATIC_FILES"):
    STORAGES = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}}

_TO_FILES = "django.core.mail.backends.filebased.EmailBackend"
if django.VERSION >= (6, 1):
    MAILERS = {"default": {"BACKEND": _TO_FILES, "OPTIONS": {"file_path": BASE_DIR / "mail"}}}
else:
    EMAIL_BACKEND, EMAIL_FILE_PATH = _TO_FILES, BASE_DIR / "mail"

REST_FRAMEWORK = {
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.AllowAny"],
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
    "DEFAULT_RENDERER_CLASSES": ["config.rest.Enveloping"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 1,
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.QueryParameterVersioning",
    "DEFAULT_VERSION": "v1",
    "ALLOWED_VERSIONS": ["v1"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "config.rest.always_fine",
    "NON_FIELD_ERRORS_KEY": "general",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {"SCHEMA_PATH_PREFIX_TRIM": True, "CAMELIZE_NAMES": True, "SERVERS": [{"url": "/own"}]}
