"""Limits are kept in the database, so each claim here stands for any worker's."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from annotations.errors import Refusal
from annotations.work import sql, workers
from evaluations.runs import jobs
from evaluations.runs.lifecycle import resume_run, set_spending_cap
from evaluations.runs.limits import claim_calls, delay_lapsed_calls
from evaluations.runs.models import Call, Model, Run
from evaluations.runs.progress import progress_of
from tests import factories
from tests.model_server import Drop, Hang, HttpError, Raw
from tests.runs.running import claim, make, started, statuses, work

pytestmark = pytest.mark.postgres


@pytest.fixture
def run(study, model):
    for n in range(12):
        factories.case(study, f"case-{n}", context=f"Story {n}.")
    return started(study, model, "read")


@pytest.fixture
def clock(monkeypatch):
    """Time stands still until `clock(seconds)` moves it on."""
    now = [timezone.now() + timedelta(hours=1)]
    monkeypatch.setattr(timezone, "now", lambda: now[0])

    def move(seconds):
        now[0] += timedelta(seconds=seconds)

    return move


def change(model, **settings):
    Model.objects.filter(pk=model.pk).update(**settings)


def cap(run, amount):
    """The server counts 120 tokens in and 30 out, so a call costs 0.06 + 0.04."""
    change(run.model, input_price=500, output_price=4000 / 3, concurrency=12)
    set_spending_cap(run, amount, None)


def test_two_runs_share_their_models_concurrency(study, model, run):
    other = started(study, model, "report")
    assert len(claim_calls(model.pk, [run], 3)) == 3
    assert len(claim_calls(model.pk, [other], 3)) == 1
    assert claim_calls(model.pk, [run, other], 3) == []


@pytest.mark.parametrize("rate", [1, 5])
def test_no_minute_has_more_requests_than_the_model_takes(model, run, clock, rate):
    change(model, requests_per_minute=rate)
    times = []
    for second in range(125):
        for call in claim_calls(model.pk, [run], 12):
            make(call)
            times.append(second)
        clock(1)
    assert len(times) >= 2 * rate
    assert max(sum(start <= time < start + 60 for time in times) for start in times) == rate


def test_a_fast_pace_saves_up_no_burst(model, run, clock):
    change(model, requests_per_minute=300, concurrency=12)
    assert len(claim_calls(model.pk, [run], 12)) == 5


@pytest.mark.django_db(transaction=True)
def test_a_wait_that_the_provider_asks_for_holds_all_its_calls(run, server, clock):
    good, server.reply = server.reply, HttpError(429, headers={"Retry-After": "700"})
    work(run)
    assert progress_of([run])[0].waiting_until == timezone.now() + timedelta(seconds=700)
    server.reply = good
    clock(699)
    assert (work(run).state, len(server.requests)) == ("running", 1)
    clock(1)
    assert statuses(work(run)) == ["answered"] * 12


def test_a_wait_of_hours_pauses_the_run(run, server):
    server.reply = HttpError(429, headers={"Retry-After": "7200"})
    assert (work(run).state, len(server.requests)) == ("paused", 1)
    assert run.pause_reason.endswith("a wait of 2\xa0hours.")


def test_the_spending_cap_counts_calls_in_flight_and_can_be_raised(model, run):
    cap(run, 0.65)
    rounds = []
    while calls := claim_calls(model.pk, [run], 12):
        assert claim_calls(model.pk, [run], 12) == []
        rounds.append(len(calls))
        for call in calls:
            make(call)
    run.refresh_from_db()
    assert (rounds, run.state, progress_of([run])[0].spent) == ([1, 1, 2, 2], "paused", pytest.approx(0.6))
    assert "spending cap of 0.65" in run.pause_reason

    set_spending_cap(run, 1.2, None)
    resume_run(run, None)
    assert (work(run).state, progress_of([run])[0].spent) == ("finished", pytest.approx(1.2))


@pytest.mark.parametrize(
    ("lost", "requests"),
    [
        (HttpError(408), 3),
        (HttpError(504), 3),
        (Drop(), 3),
        (Raw(b"<html>"), 3),
        (Raw({"error": {"message": "Provider disconnected"}}), 3),
        (Raw({"choices": [{"message": {"content": "rhythm: regular"}}]}), 3),
        (HttpError(503), 5),
    ],
)
def test_the_cap_counts_a_try_that_may_have_been_charged_for(run, server, lost, requests):
    cap(run, 0.35)
    good = server.reply
    server.reply = lambda request: lost if len(server.requests) in (2, 3) else good
    assert (work(run).state, len(server.requests)) == ("paused", requests)
    assert ("counts 0.2 for requests whose cost is unknown (2)" in run.pause_reason) == (requests == 3)


def test_a_run_that_only_times_out_stops_at_its_cap(study, model, server):
    factories.case(study)
    change(model, timeout=0.1)
    model.refresh_from_db()
    run, server.reply = started(study, model, "read"), Hang()
    cap(run, 3)  # 2,000 tokens in and 500 out cost 1.67.
    assert (work(run).state, run.calls.get().attempts, progress_of([run])[0].spent) == ("paused", 2, None)


def test_the_cap_counts_the_call_of_a_worker_that_died(model, run, server, clock):
    cap(run, 0.25)
    make(claim(run))
    claim(run)
    clock(60)
    delay_lapsed_calls(model.pk)
    delay_lapsed_calls(model.pk)
    assert (work(run).state, len(server.requests)) == ("paused", 1)
    assert "unknown (1)" in run.pause_reason


def test_a_cap_that_cannot_be_kept_pauses_the_run(model, run, server):
    set_spending_cap(run, 5, None)
    assert "no prices" in work(run).pause_reason
    cap(run, 5)
    server.reply = Raw({"choices": [{"message": {"content": "rhythm: regular"}}]})
    resume_run(run, None)
    assert "does not count tokens" in work(run).pause_reason
    assert len(server.requests) == 3


@pytest.mark.parametrize("amount", [0, -1, float("nan"), float("inf")])
def test_a_cap_is_an_amount(run, amount):
    with pytest.raises(Refusal, match="above 0"):
        set_spending_cap(run, amount, None)


def test_the_time_left_follows_the_rate_of_replies(run, clock):
    assert progress_of([run])[0].time_left is None
    for _ in range(4):
        make(claim(run))
        clock(10)
    claim(run)
    run.calls.update(seconds=0)
    progress = progress_of([run])[0]
    assert (progress.time_left, progress.in_flight, progress.spent) == (timedelta(seconds=80), 1, None)
    assert (progress.input_tokens, progress.output_tokens) == (480, 120)


@pytest.mark.django_db(transaction=True)
def test_workers_that_race_and_a_message_delivered_twice_ask_each_item_once(model, run, server):
    good, full = server.reply, threading.Barrier(4, timeout=60)
    server.reply = lambda request: (full.wait(), good)[1]
    with ThreadPoolExecutor(5) as pool:
        racing = [pool.submit(jobs.drain, model.pk) for _ in range(2)]
        racing += [pool.submit(jobs.work_on, run) for _ in range(3)]
        for worker in racing:
            worker.result()
    assert statuses(run) == ["answered"] * 12
    assert len({request.text for request in server.requests}) == len(server.requests) == 12


@pytest.mark.django_db(transaction=True)
def test_replies_outlast_a_database_that_is_briefly_away(run, server):
    troubles = [OperationalError("The server is restarting")]

    def interrupt(execute, sql, *arguments):
        if troubles and sql.startswith('UPDATE "runs_response"'):
            raise troubles.pop()
        return execute(sql, *arguments)

    with connection.execute_wrapper(interrupt):
        jobs.Dispatcher(run.model_id, run.study.runs.all()).work()
    assert (troubles, statuses(run), len(server.requests)) == ([], ["answered"] * 12, 12)


def test_looking_for_a_call_reads_none_of_an_earlier_runs(study, model, run, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite does not count the rows that it reads")
    monkeypatch.setattr(workers, "wake", lambda *_: None)
    later = started(study, model, "report")
    Call.objects.all().delete()
    Run.objects.filter(pk=run.pk).update(state="finished")
    for each, state in ((run, "done"), (later, "queued")):
        Call.objects.bulk_create(Call(run=each, model=model, state=state) for _ in range(3000))
    connection.cursor().execute("ANALYZE runs_call, runs_run")
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'runs_call'"
    with transaction.atomic():
        [[before]] = sql.fetch(read)
        jobs.dispatch(model)
        assert claim_calls(model.pk, [later], 1)
        [[after]] = sql.fetch(read)
    assert after - before < 100
