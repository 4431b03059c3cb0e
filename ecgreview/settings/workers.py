"""Workers, web processes and the cache that they share."""

from typing import Any

from ecgreview.settings.base import REDIS_URL, env
from ecgreview.settings.logs import LOGGING
from ecgreview.settings.site import MIDDLEWARE

WORKER_THREADS = env.int("ECGREVIEW_WORKER_THREADS", 32)
ERRANDS = {  # By a run's purpose.
    "answering": "evaluations.runs.answering.Answering",
    "judging": "evaluations.grading.judge.errand.JudgeErrand",
}
WEB_PROCESSES = env.int("ECGREVIEW_WEB_PROCESSES", 2)
if REDIS_URL:  # Sign-in rate limits must be shared between web processes.
    CACHES = {"default": {"BACKEND": "ecgreview.cache.RedisOrMemory", "LOCATION": REDIS_URL}}

SESSION_ENGINE = "ecgreview.session_store"
# Outside all middleware that uses the database.
MIDDLEWARE.insert(
    MIDDLEWARE.index("ecgreview.middleware.NoStoreMiddleware") + 1, "ecgreview.middleware.OutageMiddleware"
)
_logging: dict[str, Any] = LOGGING
_logging["filters"] = {"outages": {"()": "annotations.work.outages.NoFlood"}}
_logging["handlers"]["stderr"]["filters"] = ["outages"]
