"""What was computed from a case goes with it."""

from functools import partial

from django.db import transaction

from annotations.cases.models import Case
from evaluations.results.scoring.cache import forget
from evaluations.results.scoring.revisions import reset_revisions


def erase(case: Case) -> None:
    reset_revisions(case.study.tasks.all())
    transaction.on_commit(partial(forget, case.study))
