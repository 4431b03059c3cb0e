"""Filling the demo's home with accounts, cases and the work of simulated people.

Each stage is all or nothing, so a start that was interrupted carries on at the next.
"""

import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from django.db import transaction

from annotations.accounts.models import User
from annotations.accounts.users import create_account
from annotations.cases.changes import tasks_changed
from annotations.cases.models import Case, order_below
from annotations.reads.adjudication import adjudicate, open_adjudication
from annotations.reads.assignment import assign, submit_reads
from annotations.reads.models import KeyPoint
from annotations.studies.design import create_study, find_tasks
from annotations.studies.membership import add_member
from annotations.studies.models import Field, Member, Role, Study
from annotations.studies.templates import load_template
from ecgreview.demo import generated, ptbxl
from ecgreview.demo.findings import EcgFindings
from evaluations.grading.challenges import challenge
from evaluations.grading.grades import Assessment
from evaluations.grading.models import Grade, Sheet, Verdict
from evaluations.grading.order import available
from evaluations.grading.sheets import open_sheet, submit_grades
from evaluations.runs.baselines import BASELINES
from evaluations.runs.catalogue import find_model
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Response, Run
from evaluations.runs.starting import start_run

SLUG = "demo"
ACCOUNTS = {
    "lead": ("Demo lead", Role.LEAD),
    "reader": ("Demo reader", Role.READER),
    "second-reader": ("Second demo reader", Role.READER),
    "senior": ("Demo senior", Role.SENIOR),
    "grader": ("Demo grader", Role.GRADER),
}
# The shares of the cases that get one read, both reads and a reference, and of the references that get grades.
_BEGUN, _READ, _SETTLED, _GRADED = 0.94, 0.85, 0.75, 0.85
_SECOND_GRADES = 9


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
        simulate_grading(study)


def email_of(account: str) -> str:
    return f"{account}@demo.invalid"


def add_accounts(study: Study) -> None:
    """They have no password, so only the demo's own buttons sign them in."""
    for account, (name, role) in ACCOUNTS.items():
        add_member(study, create_account(name, email_of(account), None, is_admin=role == Role.LEAD), [role], None)


def simulate_reading(study: Study, cases: Mapping[Case, EcgFindings]) -> None:
    """Read and adjudicate most of the cases, through the same steps as people do."""
    readers = [_simulated(study, f"Simulated reader {n}", Role.READER) for n in (1, 2)]
    senior, chance = _simulated(study, "Simulated senior", Role.SENIOR), random.Random(2)
    vocabulary = {o.value: o.title for o in Field.objects.get(task__study=study, task__slug="diagnoses").options}
    tasks = {task.pk: task for task in study.tasks.filter(benchmark="")}
    for n, (case, findings) in enumerate(cases.items()):
        share = n / len(cases)
        for reader in readers[: (share < _BEGUN) + (share < _READ)]:
            if assignment := assign(reader, case.pk):
                seen, items = findings.as_seen(chance), assignment.reads.values_list("item", "item__task")
                submit_reads(assignment, {item: seen.answer(tasks[task], vocabulary) for item, task in items})
        if share < _SETTLED and (adjudication := open_adjudication(senior, case.pk)):
            disputed = adjudication.items.values_list("pk", "task")
            decisions = {item: findings.answer(tasks[task], vocabulary) for item, task in disputed}
            adjudicate(adjudication, decisions, "Simulated decision.")


def simulate_grading(study: Study) -> None:
    """Grade most of the reports by matching words, some of them twice. The holistic mark is made up from the recall."""
    first, second = (_simulated(study, f"Simulated grader {n}", Role.GRADER) for n in (1, 2))
    chance, entries = random.Random(3), available(first, settling=False).order_by("random_order")
    items = list(entries.values_list("case", "item", "grades_due").distinct())
    graded = items[: int(len(items) * _GRADED)]
    for case, item, _ in graded:
        _grade(open_sheet(first, case, item), chance)
    for n, (case, item, _) in enumerate([row for row in graded if row[2] > 1][:_SECOND_GRADES]):
        _grade(open_sheet(second, case, item), chance, contrary=n % 3 == 0)
    if items and (sheet := open_sheet(second, *items[-1][:2])):
        doubt = "Simulated challenge: I am not sure that the tracing shows this. Should it be a key point?"
        challenge(sheet, doubt, next(iter(sheet.key_points), None))


@transaction.atomic
def _create(data: Path | None) -> Study:
    name = "Demo: PTB-XL ECGs" if data else "Demo: generated ECGs"
    # The demo has too few cases of any one diagnosis for the usual minimum of ten.
    settings = {"name": name, "simulated": True, "min_support": 2, "double_grade_share": 0.4}
    template = load_template("ecg-report").model_copy(update=settings)
    study = create_study(SLUG, template, None)
    add_accounts(study)
    cases = ptbxl.add_cases(study, data) if data else generated.add_cases(study)
    # The order decides which cases are graded, and which twice. Seeded, it gives every fresh demo the same scores.
    chance = random.Random(4)
    for case in cases:
        case.random_order = order_below(chance.random())
    Case.objects.bulk_update(cases, ["random_order"])
    tasks_changed(study)
    simulate_reading(study, cases)
    for baseline in BASELINES:
        start_run(study, find_model(baseline), find_tasks(study, []), None)
    return study


def _grade(sheet: Sheet | None, chance: random.Random, *, contrary: bool = False) -> None:
    """A contrary grader marks one response far enough from the other's to need a senior."""
    if sheet:
        texts = dict(Response.objects.filter(pk__in=sheet.response_ids).values_list("pk", "text"))
        shown = [texts[ids[0]] for ids in sheet.columns]
        # Columns are shuffled afresh for each sheet, so the seeded marks are drawn in the order of the texts.
        given = {text: _assess(text, sheet.key_points, chance) for text in sorted(shown)}
        if contrary:
            first = given[min(shown)]
            given[min(shown)] = replace(first, marks={"holistic": (first.marks["holistic"] + 50) % 100})
        submit_grades(sheet, [given[text] for text in shown])


def _simulated(study: Study, name: str, role: Role) -> Member:
    return add_member(study, User.objects.create(name=name, is_active=False), [role], None)


def _assess(text: str, points: list[KeyPoint], chance: random.Random) -> Assessment:
    stated = {point: _states(text.lower(), point.text.lower()) for point in points}
    wanted = [found for point, found in stated.items() if not point.negative]
    harm = any(point.critical and not found for point, found in stated.items())
    holistic = 35 + 55 * sum(wanted) / len(wanted) - 20 * harm + chance.gauss(0, 5)
    verdicts = {point.pk: Verdict.Value.COVERED if found else Verdict.Value.MISSED for point, found in stated.items()}
    return Assessment(
        verdicts, {"holistic": min(max(5 * round(holistic / 5), 0), 100)}, harm, severity="moderate" if harm else ""
    )


def _states(text: str, point: str) -> bool:
    given, wanted = (re.search(r"(\d+) bpm", words) for words in (text, point))
    if given and wanted:
        return abs(int(given[1]) - int(wanted[1])) <= 8
    return point in text
