from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from annotations.cases import erasure as case_erasure
from annotations.cases import storage
from annotations.cases.pseudonyms import remember_keys
from annotations.work import workers
from ecgreview.imports import batches, erasure, jobs, pipeline
from ecgreview.imports.entries import Upload
from ecgreview.imports.folders import list_files
from ecgreview.imports.models import Batch, Outcome
from tests.ecg.writers import saved
from tests.imports.importing import ecg, keys, picture, run_import, statuses, stored_files

pytestmark = pytest.mark.postgres


@pytest.fixture
def queued(study, monkeypatch):
    """An upload of five pictures, to be stored two at a time."""
    monkeypatch.setattr(pipeline, "_GROUP_ENTRIES", 2)
    monkeypatch.setattr(pipeline, "_GROUP_LOADING_SECONDS", 600)
    batch = Batch.objects.create(study=study, kind="cases", has_upload=True)
    for n in range(5):
        picture(batch.root / f"{n}.png", n)
    batches.confirm(batch, Upload(study, batch.root, list_files(batch.root)))
    return batch


def work(batch):
    jobs.work_on(batch.pk)
    batch.refresh_from_db()


def fail_on_third_file(patch, error):
    put = storage.put

    def failing(content):
        if len(stored_files()) >= 2:
            raise error
        return put(content)

    patch.setattr(storage, "put", failing)


def report_text():
    return str(list(Outcome.objects.values_list("origin", "other_files", "reason", "warnings")))


def test_a_finished_batch_deletes_its_upload_and_logs_only_counts(queued, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        work(queued)

    assert (queued.state, queued.done, queued.total) == ("done", 5, 5)
    assert not queued.folder.exists()
    entries = queued.study.audit_entries.filter(action__startswith="import").order_by("pk")
    assert list(entries.values_list("action", "details")) == [
        ("import.started", {"kind": "cases", "files": 5}),
        ("import.finished", {"created": 5, "present": 0, "rejected": 0, "ignored": 0}),
    ]


def test_a_failed_batch_keeps_what_it_stored_and_resumes_there(queued, cast, monkeypatch):
    with monkeypatch.context() as patch:
        fail_on_third_file(patch, OSError(28, "No space left on device"))
        with pytest.raises(OSError, match="No space"):
            work(queued)
    queued.refresh_from_db()
    assert (queued.state, queued.done, keys(queued.study)) == ("failed", 2, ["0", "1"])
    assert "disk is full" in queued.error

    batches.resume(queued, cast.lead.user)
    work(queued)

    assert statuses(queued) == {f"{n}.png": "created" for n in range(5)}


def test_a_dead_workers_batch_is_taken_up_once_its_lease_lapses(queued, monkeypatch):
    with monkeypatch.context() as patch:
        fail_on_third_file(patch, SystemExit)
        with pytest.raises(SystemExit):
            work(queued)
    monkeypatch.setattr(jobs, "dispatch", work)

    jobs.sweep()
    assert queued.outcomes.count() == 2
    Batch.objects.update(lease_until=timezone.now())
    jobs.sweep()

    assert statuses(queued) == {f"{n}.png": "created" for n in range(5)}


@pytest.mark.parametrize("interruption", ["stopping", "taken over", "stopped by the lead"])
def test_a_worker_that_is_interrupted_stores_no_more(queued, interruption):
    def interrupt(done, total):
        if done and interruption == "stopping":
            workers.stopping.set()
        elif done and interruption == "taken over":
            Batch.objects.update(lease_token=uuid4())
        elif done:
            batches.discard(Batch.objects.get(), None)

    queued.lease_token = uuid4()
    queued.save()
    try:
        pipeline.work(queued, queued.root, list_files(queued.root), interrupt)
    finally:
        workers.stopping.clear()

    queued.refresh_from_db()
    assert (queued.done, keys(queued.study)) == (2, ["0", "1"])
    assert queued.state == {"stopping": "queued", "taken over": "running"}.get(interruption, "failed")


def test_the_sweep_deletes_abandoned_uploads_only(study, django_capture_on_commit_callbacks):
    now, earlier = timezone.now(), timezone.now() - timedelta(hours=25)
    fresh, abandoned, failed, ended = (
        Batch.objects.create(study=study, kind="cases", **columns)
        for columns in (
            {"has_upload": True, "created_at": now},
            {"has_upload": True, "created_at": earlier},
            {"has_upload": True, "state": "failed", "finished_at": earlier},
            {"state": "done"},
        )
    )
    for batch in (fresh, abandoned, failed, ended):
        picture(batch.root / "a.png")

    with django_capture_on_commit_callbacks(execute=True):
        jobs.sweep()

    assert list(fresh.folder.parent.iterdir()) == [fresh.folder]
    assert set(Batch.objects.all()) == {fresh, failed, ended}


def test_the_sweep_marks_a_killed_command_as_interrupted(study):
    Batch.objects.create(study=study, kind="cases", state="running", lease_until=timezone.now())

    jobs.sweep()

    assert "Run it again" in Batch.objects.get(state="failed").error


def test_queries_do_not_grow_with_the_number_of_rows(study, tmp_path, django_assert_max_num_queries):
    path = saved(tmp_path / "t.csv", "case_id,context\n" + "".join(f"c{n},Pain\n" for n in range(50)))

    with django_assert_max_num_queries(60):
        run_import(study, "cases", path)


@pytest.fixture
def bloggs(study, tmp_path):
    """A case whose name is in a rejection, its own line, an ignored file's and a warning about its twin."""
    saved(tmp_path / "bloggs.hea", "Damaged")
    run_import(study, "cases", tmp_path)
    ecg(tmp_path / "bloggs")
    ecg(tmp_path / "twin")
    saved(tmp_path / "bloggs.atr", "Marks")
    run_import(study, "cases", tmp_path)
    assert report_text().count("bloggs") == 5
    return study.cases.get(key="bloggs")


def test_erasing_a_case_scrubs_its_name_and_it_does_not_come_back(study, bloggs, tmp_path):
    erasure.erase(bloggs)
    case_erasure.erase(bloggs)
    again = run_import(study, "cases", tmp_path)

    assert "bloggs" not in report_text()
    assert "twin.hea" in report_text()
    assert keys(study) == ["twin"]
    assert "was erased" in again.outcomes.get(status="rejected").reason


def test_a_replaced_id_is_forgotten_and_its_file_is_still_recognised(study, bloggs, tmp_path):
    remember_keys([bloggs])
    bloggs.key = "case-1"
    bloggs.save()
    erasure.forget_name(bloggs)
    again = run_import(study, "cases", tmp_path)

    assert "bloggs" not in report_text()
    assert keys(study) == ["case-1", "twin"]
    assert again.outcomes.filter(status="present", case=bloggs).exists()


def test_a_masked_picture_is_recognised_and_its_original_stays_out_of_the_store(study, tmp_path):
    run_import(study, "cases", picture(tmp_path / "a.png", 1))
    run_import(study, "cases", picture(tmp_path / "masked.png", 2))
    link = study.cases.get(key="a").attachment_links.get()
    link.original_sha256, link.attachment = link.attachment_id, study.cases.get(key="masked").attachments()[0]
    link.save()
    storage.delete(link.original_sha256)

    assert statuses(run_import(study, "cases", tmp_path / "a.png")) == {"a.png": "present"}
    assert len(stored_files()) == 1
