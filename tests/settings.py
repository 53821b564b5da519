"""The site's settings, in a home of their own and untouched by the developer's environment."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("POSTSFILTER_")]:
    del os.environ[name]
_home = os.environ["POSTSFILTER_HOME"] = tempfile.mkdtemp(prefix="postsfilter-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

from postsfilter.site.settings import *  # noqa: E402, F403
from postsfilter.site.settings import DATABASES, MIDDLEWARE  # noqa: E402

ALLOWED_HOSTS = ["testserver", "localhost", "127.0.0.1"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Each new test client would index the static files. The tests that run `serve` cover them.
MIDDLEWARE = [name for name in MIDDLEWARE if not name.endswith("static_files_middleware")]

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: threads lock an in-memory database differently.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
