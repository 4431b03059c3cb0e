"""The home, the database, the file store, workers and logging. The other settings build on these."""

import gc
import os

import django_stubs_ext

from ecgreview.installation import home_folder, secret_key
from ecgreview.settings.environment import env as env
from ecgreview.settings.environment import refuse

# At Python's default of 700, the collector takes a sixth of a command's start.
gc.set_threshold(20_000)
# NumPy reads this as it is imported. Its threads would spin after each long sum, which doubles the cost of scoring.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
django_stubs_ext.monkeypatch()

HOME = home_folder()
try:
    HOME.mkdir(parents=True, exist_ok=True, mode=0o700)
    SECRET_KEY = env.str("ECGREVIEW_SECRET_KEY", "") or secret_key(HOME)
except OSError as error:
    refuse("ECGREVIEW_HOME", f"a folder that this user can write to ({error.filename or HOME}: {error.strerror})")
DEBUG = env.bool("ECGREVIEW_DEBUG", False)
DEMO = env.bool("ECGREVIEW_DEMO", False)
SITE_URL = env.str("ECGREVIEW_URL", "").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")

# The database and the file store.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "ecgreview.sqlite3"}}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Immediate transactions queue for the write lock, where deferred ones would fail on upgrading to it.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    }
else:  # A server that does not answer would otherwise hold each request for minutes.
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
MEDIA_ROOT = HOME / "files"
STORAGES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "annotations.cases.storage.WholeFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if env.str("ECGREVIEW_S3_BUCKET", "") and not DEMO:
    STORAGES["default"] = {
        "BACKEND": "annotations.cases.bucket.BucketStorage",
        "OPTIONS": {
            "bucket_name": env.str("ECGREVIEW_S3_BUCKET"),
            "location": env.str("ECGREVIEW_S3_PREFIX", "").strip("/"),
            "endpoint_url": env.str("ECGREVIEW_S3_ENDPOINT", "") or None,
            "region_name": env.str("ECGREVIEW_S3_REGION", "") or None,
        },
    }

# Workers, web processes and the cache that they share.
WORKER_THREADS = env.int("ECGREVIEW_WORKER_THREADS", 32)
LEASE_SECONDS = env.int("ECGREVIEW_LEASE_SECONDS", 20)
CALL_HANDLERS = {  # By a run's purpose.
    "answering": "evaluations.runs.answering.Answering",
    "judging": "evaluations.grading.judge.handler.JudgeHandler",
    "drafting": "evaluations.drafting.handler.DraftingHandler",
}
WEB_PROCESSES = env.int("ECGREVIEW_WEB_PROCESSES", 2)
if REDIS_URL:  # Sign-in rate limits must be shared between web processes.
    CACHES = {"default": {"BACKEND": "ecgreview.cache.RedisOrMemory", "LOCATION": REDIS_URL}}
else:  # At Django's 300 entries, tries at other addresses would push an account's count out.
    CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 50_000}}
    }
# For `{% cache %}`, which holds only the parts of pages that are the same for everyone.
CACHES["template_fragments"] = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": "fragments"}

# Logging. Servers and workers add to this with `ecgreview.logs.take_over`.
_ON_TERMINAL = os.isatty(2)

LOG_FORMAT = env.str("ECGREVIEW_LOG_FORMAT", "text" if _ON_TERMINAL else "json")
LOG_LEVEL = env.str("ECGREVIEW_LOG_LEVEL", "warning" if _ON_TERMINAL else "info").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "safe": {"()": "ecgreview.logs.Formatter"},
        "whole": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    },
    "filters": {"outages": {"()": "annotations.work.outages.NoFlood"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "stream": "ext://sys.__stderr__",
            "formatter": "whole" if DEBUG else "safe",
            "filters": ["outages"],
        }
    },
    "root": {"handlers": ["stderr"], "level": "ERROR" if LOG_LEVEL == "ERROR" else "WARNING"},
    "loggers": {
        "celery.app.trace": {"level": "CRITICAL"},  # A crashed job or request is logged once, by us.
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"level": "CRITICAL"},
        "gunicorn.error": {"handlers": [], "level": LOG_LEVEL, "propagate": True},
        "waitress.queue": {"level": "ERROR"},
    },
}
