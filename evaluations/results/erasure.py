"""What was computed from a case goes with it."""

from functools import partial

from django.db import transaction

from annotations.cases.models import Case
from evaluations.results.derived import forget


def erase(case: Case) -> None:
    transaction.on_commit(partial(forget, case.study))
