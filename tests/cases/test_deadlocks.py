"""Steps that delete what the queues refer to, while another transaction is halfway through its own step."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from annotations.cases.changes import Change, tasks_changed
from annotations.cases.models import Case
from annotations.reads.models import ReadingEntry
from ecgreview.changes import rebuild
from ecgreview.design.tasks import remove_task
from ecgreview.erasure import erase_case
from evaluations.grading.models import GradingEntry, SampledItem
from evaluations.grading.sample import draw_sample
from evaluations.runs.lifecycle import cancel_run, pause_run
from tests import factories
from tests.cases.scenes import started_run, url
from tests.needs import ON_POSTGRES

pytestmark = [
    pytest.mark.postgres,
    pytest.mark.skipif(not ON_POSTGRES, reason="SQLite has one writer at a time"),
    pytest.mark.django_db(transaction=True),
]


def interrupt(step, *, first, then):
    """Do `first` and `then` in one transaction. Between them, `step` starts on another connection and has to wait."""

    def take():
        try:
            step()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic(), connection.cursor() as cursor:
            first()
            taken = pool.submit(take)
            while not cursor.execute(
                "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            ).rowcount:
                assert not taken.done(), taken.exception()
                time.sleep(0.002)
            then()
        taken.result()


@pytest.fixture
def cases(study):
    """Two of one patient, each with a text to grade."""
    both = [factories.case(study, key, patient="p1") for key in ("a", "b")]
    for case in both:
        factories.reference(item := factories.item(case, "report"), "AF")
        factories.response(item, "m", "AF.")
    return both


def queued_cases():
    return [set(entries.objects.values_list("case", flat=True)) for entries in (ReadingEntry, GradingEntry)]


def test_a_case_is_erased_while_its_task_is_refreshed(study, cases):
    interrupt(
        lambda: erase_case(cases[0], None),
        first=lambda: tasks_changed(study, change=Change.RESULTS),
        then=lambda: rebuild(study),
    )
    assert queued_cases() == [{cases[1].pk}] * 2


def test_a_case_is_erased_while_its_run_is_cancelled(study, cases):
    erase_case(cases[1], None)
    run = started_run(study)
    interrupt(
        lambda: erase_case(cases[0], None),
        first=lambda: pause_run(run, "Paused."),
        then=lambda: cancel_run(run, None),
    )
    assert (study.cases.count(), run.state) == (0, "cancelled")


def test_a_case_is_erased_while_its_sample_is_undone(study, cases):
    draw_sample(study, 2, None)
    interrupt(lambda: erase_case(cases[0], None), first=SampledItem.objects.all().delete, then=lambda: rebuild(study))
    assert queued_cases() == [{cases[1].pk}] * 2


def test_a_patients_cases_are_erased_while_someone_works_on_the_second(study, cases, lead):
    interrupt(
        lambda: lead.post(url("erase", cases[0].pk), {"understood": "on", "other": [cases[1].pk]}),
        first=lambda: Case.objects.select_for_update(no_key=True).get(pk=cases[1].pk),
        then=lambda: tasks_changed(study, change=Change.RESULTS),
    )
    assert not study.cases.exists()


def test_a_task_is_removed_while_it_is_refreshed(study):
    task = factories.item(factories.case(study), "report").task
    interrupt(
        lambda: remove_task(task, None),
        first=lambda: tasks_changed(study, change=Change.RESULTS),
        then=lambda: rebuild(study),
    )
    assert set(ReadingEntry.objects.values_list("task__slug", flat=True)) == {"read"}
