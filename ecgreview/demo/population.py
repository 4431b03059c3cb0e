"""Filling the demo's home with accounts, cases and the work of simulated people.

Each stage is all or nothing, so a start that was interrupted carries on at the next.
"""

import random
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from annotations.accounts.models import User
from annotations.accounts.users import create_account
from annotations.cases.changes import tasks_changed
from annotations.cases.models import Case, order_below
from annotations.reads.adjudication import adjudicate, open_adjudication
from annotations.reads.assignment import assign, submit_reads
from annotations.studies.definitions import StudyDefinition, TaskDefinition
from annotations.studies.design import create_study, find_tasks
from annotations.studies.membership import add_member
from annotations.studies.models import Member, Role, Study
from annotations.studies.templates import load_template
from ecgreview.demo import generated, ptbxl
from ecgreview.demo.answering import simulate_answers
from ecgreview.demo.findings import EcgFindings, vocabulary_of
from ecgreview.demo.grading import simulate_graders, simulate_judge, simulate_reviews
from ecgreview.installation import preparing
from evaluations.grading.models import Grade
from evaluations.grading.sample import draw_sample
from evaluations.runs.baselines import BASELINES
from evaluations.runs.catalogue import find_model
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Run
from evaluations.runs.starting import start_run

SLUG = "demo"
ACCOUNTS = {
    "lead": ("Demo lead", Role.LEAD),
    "reader": ("Demo reader", Role.READER),
    "second-reader": ("Second demo reader", Role.READER),
    "senior": ("Demo senior", Role.SENIOR),
    "grader": ("Demo grader", Role.GRADER),
}
# The shares of the cases that get one read, both reads and a reference.
_BEGUN, _READ, _SETTLED = 0.94, 0.85, 0.75
_SAMPLE = 20


def create_tables() -> None:
    """Make a new demo's tables straight from the models. Going through every migration would be half of its start.

    The migrations are recorded as applied, so that later ones follow as in any home.
    """
    with preparing():
        if connection.introspection.table_names():
            return
        with connection.schema_editor() as editor:
            for model in apps.get_models():
                editor.create_model(model)
            editor.create_model(MigrationRecorder.Migration)
            import_module("annotations.studies.migrations.0002_append_only_audit").guard(apps, editor)
            recorder = MigrationRecorder(connection)
            for app, name in MigrationLoader(None).disk_migrations:
                recorder.record_applied(app, name)


def populate(data: Path | None, say: Callable[[str], None]) -> None:
    """A worker must be running, because the baselines answer through it."""
    if Grade.objects.exists():
        return
    study = Study.objects.filter(slug=SLUG).first()
    if study is None:
        say("Preparing the cases and simulating their reads and replies.")
        study = _create(data)
    say("The workers are running the two built-in baselines.")
    for run in study.runs.all():
        dispatch(run.model)
    while study.runs.filter(state=Run.State.RUNNING).exists():
        time.sleep(0.1)
    with transaction.atomic():
        first, second = (_simulated(study, f"Simulated grader {n}", Role.GRADER) for n in (1, 2))
        draw_sample(study, _SAMPLE, None)
        simulate_graders(first, second)
        simulate_judge(study, _simulated(study, "Simulated judge", Role.GRADER), first)
        simulate_reviews(first)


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
    vocabulary = vocabulary_of(study)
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


@transaction.atomic
def _create(data: Path | None) -> Study:
    study = create_study(SLUG, _template("Demo: PTB-XL ECGs" if data else "Demo: generated ECGs"), None)
    add_accounts(study)
    ecgs = ptbxl.add_cases(study, data) if data else generated.add_cases(study)
    texts = generated.add_long_cases(study)
    # The order decides which cases are sampled and graded twice. Seeded, it gives every fresh demo the same scores.
    # As in a real study, the cases that have been settled are those that came first.
    chance = random.Random(4)
    for n, case in enumerate(ecgs):
        low, high = (0, _SETTLED) if n / len(ecgs) < _SETTLED else (_SETTLED, 1)
        case.random_order = order_below(chance.uniform(low, high))
    # The lowest numbers are first in the queue, and are always among those graded twice.
    for n, case in enumerate(texts, 1):
        case.random_order = n
    Case.objects.bulk_update([*ecgs, *texts], ["random_order"])
    tasks_changed(study)
    simulate_reading(study, ecgs)
    simulate_answers(study, {**ecgs, **texts})
    for baseline in BASELINES:
        start_run(study, find_model(baseline), find_tasks(study, []), None)
    return study


def _template(name: str) -> StudyDefinition:
    """Long cases and ECGs share the task with text. Alone, the long cases would be too few for an interval."""
    template = load_template("ecg-report")
    tasks = tuple(_with_plan(task) if task.slug == "report" else _by_accuracy(task) for task in template.tasks)
    # The demo has too few cases of any one diagnosis for the usual minimum of ten.
    settings = {"name": name, "simulated": True, "min_support": 2, "double_grade_share": 0.4, "tasks": tasks}
    return template.model_copy(update=settings)


def _by_accuracy(task: TaskDefinition) -> TaskDefinition:
    """F1 would rest on a third of the diagnoses, most with only two or three cases."""
    return task.model_copy(update={"primary_metric": "accuracy"})


def _with_plan(report: TaskDefinition) -> TaskDefinition:
    name, prompt = "Report and plan", "Report this 12-lead ECG, and say what should be done next."
    fields = tuple(field.model_copy(update={"name": name}) for field in report.fields)
    categories = ("Diagnosis", "Finding", "Advice")
    return report.model_copy(update={"name": name, "prompt": prompt, "fields": fields, "categories": categories})


def _simulated(study: Study, name: str, role: Role) -> Member:
    return add_member(study, User.objects.create(name=name, is_active=False), [role], None)
