"""Logging. Servers and workers add to this with `ecgreview.logs.take_over`."""

import os

from ecgreview.settings.base import DEBUG, env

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
