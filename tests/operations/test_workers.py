"""Heartbeats, the administrator's page, and what a waiting lead is told."""

import os
import socket
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from annotations.accounts.users import create_account
from annotations.work.models import Failure, Worker
from ecgreview.cli.console import working
from ecgreview.imports.models import Batch
from ecgreview.operations import presence
from ecgreview.operations.status import recent_failures
from evaluations.llm.messages import Fault
from evaluations.runs.catalogue import save_model
from evaluations.runs.models import Model
from tests import factories
from tests.installation import eventually
from tests.model_server import HttpError, ModelServer
from tests.runs.running import claim, make, started

pytestmark = pytest.mark.postgres

NO_WORKER = "No worker is running"


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


def worker(host="one", seen=0, kind="separate", **columns):
    return Worker.objects.create(**{"version": "0"} | columns, kind=kind, host=host, pid=7, seen_at=ago(seen))


def model_at(url):
    return save_model(Model(name="hidden-model", provider="openai-compatible", model_id="m", base_url=url), "", None)


@pytest.fixture
def page(db, client_of):
    """The words of the page, for an administrator who is in no study."""
    admin = client_of(create_account("Administrator", "admin@example.org", None, is_admin=True))
    return lambda: " ".join(strip_tags(admin.get(reverse("operations:workers")).text.replace("<", " <")).split())


@pytest.fixture
def long_up(monkeypatch):
    monkeypatch.setattr(presence, "waiting_since", ago(3600))


def test_a_process_beats_until_it_ends_and_clears_away_what_is_old(transactional_db, monkeypatch):
    monkeypatch.setattr("annotations.work.workers.BEAT_SECONDS", 0.05)
    worker(seen=8 * 86400)
    kept, _ = (Failure.objects.create(work="call", cause="quota", at=ago(days * 86400)) for days in (6, 8))
    with working("Importing"):
        first = eventually(Worker.objects.alive().first)
        eventually(Worker.objects.filter(seen_at__gt=first.seen_at).exists)
    assert list(Worker.objects.values_list("kind", "host", "pid", "stopped")) == [
        ("command", socket.gethostname(), os.getpid(), True)
    ]
    assert list(Failure.objects.all()) == [kept]


@pytest.mark.parametrize(
    ("up", "workers", "told"),
    [
        (5, [], None),
        (5, [{"seen": 10, "stopped": True}], None),  # The whole site is being restarted.
        (20, [{"seen": 1, "stopped": True}], "no_worker"),
        (90, [], "no_worker"),
        (90, [{"seen": 45}], "no_worker"),
        (90, [{"seen": 45}, {"seen": 1}], None),
        (90, [{"kind": "command"}], "no_worker"),
        (90, [{"hears_broker": False}], "no_broker"),
        (90, [{"hears_broker": False}, {}], None),
    ],
)
def test_the_alarm_is_raised_only_when_work_will_not_be_done(db, monkeypatch, up, workers, told):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    monkeypatch.setattr(presence, "waiting_since", ago(up))
    for columns in workers:
        worker(**columns)
    assert presence.absence() == told


def test_a_waiting_lead_is_told_until_a_worker_comes(study, cast, client_of, long_up):
    factories.case(study)
    run = started(study, model_at("http://127.0.0.1/never-asked"), "read")
    batch = Batch.objects.create(study=study, kind="cases", state="queued", has_upload=True)
    pages = [
        reverse("runs:list", args=[study.slug]),
        reverse("runs:run", args=[study.slug, run.pk]),
        reverse("imports:batch", args=[study.slug, batch.pk]),
        reverse("imports:progress", args=[study.slug, batch.pk]),
    ]
    lead = client_of(cast.lead)
    assert [lead.get(url).text.count(NO_WORKER) for url in pages] == [1, 1, 1, 1]

    # A command is doing this import itself.
    Batch.objects.update(state="running", lease_until=ago(-3600))
    assert [NO_WORKER in lead.get(url).text for url in pages] == [True, True, False, False]
    worker(seen=-3600)
    assert not any(NO_WORKER in lead.get(url).text for url in pages)


def test_the_page_tells_workers_apart(page, long_up):
    worker("killed", 120), worker("ended", 5, stopped=True), worker("done", 5, "command", stopped=True)
    assert NO_WORKER in page()
    worker("busy", -3600, jobs=3), worker("deaf", -3600, hears_broker=False), worker("typed", -3600, "command")
    words = page()
    assert "busy process 7 Worker Running Version 0: restart it 3" in words
    assert "deaf process 7 Worker Cannot reach Redis" in words
    assert "typed process 7 A command, at its own work Running" in words
    assert "killed process 7 Worker Silent" in words
    assert "ended process 7 Worker Stopped" in words
    assert "done process" not in words
    assert NO_WORKER not in words


def test_queues_and_failures_are_counted_and_nothing_is_named(study, page):
    for n in range(5):
        factories.case(study, f"case-{n}", context="Zebedee Canary")
    with ModelServer(reply=lambda request: HttpError(400, request.text)) as server:
        run = started(study, model_at(server.url), "read")
        make(claim(run)), make(claim(run)), claim(run)
    run.calls.held().update(lease_until=ago(-3600))
    Batch.objects.create(study=study, kind="cases", state="queued")
    for days in (1, 8):
        Batch.objects.create(
            study=study, kind="cases", state="failed", error="Canary.pdf", finished_at=ago(days * 86400)
        )
    assert "Canary" in run.calls.filter(state="failed").first().error

    queues, _, failures = page().partition("Queues")[2].partition("Failures in")
    assert all(row in queues for row in ("Model calls 2 1 0 ", "Imports 1 0 ", "Embeddings 0 0 "))
    assert "Model calls The request was rejected. The run’s page tells its lead why. 2 " in failures
    assert "Imports It failed or was stopped. Its page tells the study’s lead why. 1 " in failures
    assert [word for word in ("Canary", "hidden-model", "case-", study.name) if word in page()] == []


def test_a_lost_broker_and_a_broken_file_store_are_shown(page, settings):
    assert "File store A folder in the home Fine" in page()
    assert [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()] == []
    settings.MEDIA_ROOT = settings.HOME / "not-a-folder"
    settings.MEDIA_ROOT.touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.REDIS_URL = f"redis://:hunter2@127.0.0.1:{closed.getsockname()[1]}/0"
        words = page()
    assert "Redis at 127.0.0.1 Redis does not answer" in words
    assert "The file store cannot be used" in words
    assert "hunter2" not in words


def test_every_fault_of_a_call_is_told_in_words(db):
    Failure.objects.bulk_create(Failure(work="call", cause=fault) for fault in Fault)

    causes = {failures.cause for failures in recent_failures()}

    assert len(causes) == len(Fault)
    assert not [cause for cause in causes if "unexpected" in cause]
