"""Filling the demo's home. Each stage is all or nothing, so a start that was interrupted carries on at the next."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from django.db import transaction

from annotations.cases.changes import tasks_changed
from annotations.cases.models import Case, order_below
from annotations.studies.design import create_study, find_tasks
from annotations.studies.models import Study
from annotations.studies.templates import load_template
from ecgreview.demo import generated, people, ptbxl
from evaluations.grading.models import Grade
from evaluations.runs.baselines import BASELINES
from evaluations.runs.catalogue import find_model
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Run
from evaluations.runs.starting import start_run

SLUG = "demo"


def populate(data: Path | None, say: Callable[[str], None]) -> None:
    """A worker must be running, because the baselines answer through it."""
    if Grade.objects.exists():
        return
    study = Study.objects.filter(slug=SLUG).first()
    if study is None:
        say("Preparing the cases and simulating their reads.")
        study = _create(data)
    say("The workers are running the two built-in baselines.")
    for run in study.runs.all():
        dispatch(run.model)
    while study.runs.filter(state=Run.State.RUNNING).exists():
        time.sleep(0.1)
    with transaction.atomic():
        people.simulate_grading(study)


@transaction.atomic
def _create(data: Path | None) -> Study:
    name = "Demo: PTB-XL ECGs" if data else "Demo: generated ECGs"
    # The demo has too few cases of any one diagnosis for the usual minimum of ten.
    settings = {"name": name, "simulated": True, "min_support": 2, "double_grade_share": 0.4}
    template = load_template("ecg-report").model_copy(update=settings)
    study = create_study(SLUG, template, None)
    people.add_accounts(study)
    cases = ptbxl.add_cases(study, data) if data else generated.add_cases(study)
    # The order decides which cases are graded, and which twice. Seeded, it gives every fresh demo the same scores.
    chance = random.Random(4)
    for case in cases:
        case.random_order = order_below(chance.random())
    Case.objects.bulk_update(cases, ["random_order"])
    tasks_changed(study)
    people.simulate_reading(study, cases)
    for baseline in BASELINES:
        start_run(study, find_model(baseline), find_tasks(study, []), None)
    return study
