"""The product's settings on a throwaway home. TEST_DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="ecgreview-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("ECGREVIEW_")]:
    del os.environ[_name]
os.environ.update(ECGREVIEW_HOME=_home, DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""), REDIS_URL="")
# The tests already fill every core, so BLAS's threads would only spin.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

from ecgreview.settings import *  # noqa: E402, F403
from ecgreview.settings import DATABASES, HOME, LOGGING  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, because threads cannot wait for each other's locks on an in-memory database.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
    # Shows up whatever relies on an order of rows that PostgreSQL would not keep.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA reverse_unordered_selects=ON"
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 5000  # One test's statements mostly serve the next.
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
IDLE_MINUTES = 0  # Its write, once a minute, would upset a count of queries. The tests of it turn it on.
LOGGING["root"]["handlers"] = []  # pytest keeps the log, and shows it if a test fails.
WHITENOISE_AUTOREFRESH = True  # Or each test client would index every static file, which outweighs its requests.
SENDS_MAIL = True  # Django's tests keep mail in memory.
