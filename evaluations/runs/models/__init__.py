from evaluations.runs.models import desk
from evaluations.runs.models.calls import Call, CallQuerySet
from evaluations.runs.models.catalogue import Allowance, Model
from evaluations.runs.models.conditions import CLEAN, Rendering
from evaluations.runs.models.runs import Response, ResponseQuerySet, Run, RunTask

__all__ = [
    "CLEAN",
    "Allowance",
    "Call",
    "CallQuerySet",
    "Model",
    "Rendering",
    "Response",
    "ResponseQuerySet",
    "Run",
    "RunTask",
    "desk",
]
