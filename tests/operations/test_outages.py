"""Moments that a real outage seldom hits, brought about on purpose."""

from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from annotations.work.outages import outage_of
from ecgreview.imports import jobs
from evaluations.results import derived
from evaluations.runs import limits
from evaluations.runs.calls import prepare, send
from evaluations.runs.jobs import Dispatcher
from evaluations.runs.models import Call, Run
from evaluations.runs.outcomes import store
from tests import factories
from tests.imports.test_batches import fail_on_third_file, queued  # noqa: F401
from tests.installation import lasting_port
from tests.model_server import INPUT_TOKENS
from tests.runs.conftest import model, server  # noqa: F401
from tests.runs.running import claim, started

pytestmark = pytest.mark.postgres


@pytest.fixture
def run(study, model):  # noqa: F811
    factories.case(study, context="Dizzy.")
    return started(study, model, "read")


def test_a_reply_whose_commit_was_never_confirmed_is_paid_for_once(run):
    attempts = [send(attempt) for attempt in prepare([claim(run)])]
    store(attempts)
    store(attempts)
    assert Call.objects.get().input_tokens == INPUT_TOKENS


def test_a_lapsed_call_is_not_bought_again_until_its_holder_has_had_a_grace_period(run, server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(limits, "_GRACE", timedelta(hours=1))
    claim(run)
    now, minute = timezone.now(), timedelta(minutes=1)
    Call.objects.update(not_before=now - 3 * minute, lease_until=now - 2 * minute)
    Dispatcher(run.model_id, Run.objects.all()).work()
    assert server.requests == []

    Call.objects.update(not_before=now - minute)  # The grace period has run out.
    Dispatcher(run.model_id, Run.objects.all()).work()
    assert (len(server.requests), Call.objects.get().state) == (1, "done")


def test_an_import_that_loses_the_database_has_not_failed_and_goes_on_by_itself(queued, monkeypatch):  # noqa: F811
    with monkeypatch.context() as patch:
        fail_on_third_file(patch, OperationalError("the connection is lost"))
        with pytest.raises(OperationalError):
            jobs.work_on(queued.pk)
    queued.study.batches.update(lease_until=timezone.now())
    jobs.work_on(queued.pk)
    queued.refresh_from_db()
    assert (queued.state, queued.counts()["created"]) == ("done", 5)


def test_a_session_that_cannot_be_saved_is_an_outage_too(study, cast, client_of):
    def losing_sessions(execute, sql, *rest):
        if sql.startswith('UPDATE "django_session"'):
            raise OperationalError("the connection is lost")
        return execute(sql, *rest)

    factories.case(study)
    client = client_of(cast.reader)
    client.raise_request_exception = False
    with connection.execute_wrapper(losing_sessions):
        page = client.post("/studies/small/read/", follow=True)  # It notes in the session how many cases wait.
    assert (page.status_code, "database is not answering" in page.text) == (503, True)


def test_without_redis_a_large_study_is_computed_in_the_request(study, settings, monkeypatch):
    settings.REDIS_URL = f"redis://127.0.0.1:{lasting_port()}/0"
    monkeypatch.setattr(derived, "LARGE", -1)
    assert derived.results_of(study).fresh


def test_a_mistake_in_a_query_is_no_outage(db):
    statement = (
        "SELECT * FROM nowhere" if connection.vendor == "sqlite" else "SET statement_timeout = 1; SELECT pg_sleep(9)"
    )
    with pytest.raises(OperationalError) as raised, connection.cursor() as cursor:
        cursor.execute(statement)
    assert outage_of(raised.value) is None
