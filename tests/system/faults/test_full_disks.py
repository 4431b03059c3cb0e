"""A laptop's installation, with the file store on one disk and the rest of the home, SQLite included, on another."""

import hashlib
import io
import random
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from PIL import Image

from annotations.ecg import files
from tests.ecg import writers
from tests.installation import eventually, installed
from tests.migrated import migrated_database
from tests.system.faults import study
from tests.system.faults.disk import PAGE, Disk
from tests.system.faults.people import Person, Visitor, exported_reads, ledger_of
from tests.system.faults.provider import AT_ONCE, Provider

CASES = 4
JSON = {"Accept": "application/json"}


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("laptop"), team=False) as site, Provider() as m, Provider() as n:
        home = site.folder / "home"
        disks = SimpleNamespace(home=Disk(home, site.cleanup), store=Disk(home / "files", site.cleanup))
        shutil.copy(migrated_database(), home / "ecgreview.sqlite3")
        site.providers = {"m": m, "n": n}
        study.set_up(site, {"s": CASES}, site.providers, with_ecgs=True)
        site.disks, site.web = disks, site.start("serve", "--port", 0)
        site.address = site.web.said(r"is at (http://[\d.:]+)")
        yield site


@pytest.fixture(scope="module")
def lead(laptop):
    with Visitor(laptop.address) as visitor:
        visitor.sign_in("lead")
        yield visitor


def scans(*names):
    """Noise, which no format can squeeze into the room that is left."""
    for name in names:
        content = io.BytesIO()
        Image.frombytes("L", (600, 400), random.Random(name).randbytes(600 * 400)).save(content, "PNG")
        yield "files", (f"{name}.png", content.getvalue())


def upload(lead, *names):
    return lead.send_form("/studies/s/imports/upload/", {"kind": "cases"}, files=list(scans(*names)))


def ended(lead, batch):
    eventually(lambda: "HX-Refresh" in lead.get(f"{batch}progress/").headers)
    return lead.get(batch).text


def attachments(lead):
    return {row["case_id"]: row["attachments"] for row in lead.table("cases")}


def database_of(site):
    return closing(sqlite3.connect(site.folder / "home/ecgreview.sqlite3", timeout=60))


def assert_whole_files(site):
    paths = list((site.folder / "home/files").glob("*/*"))
    assert paths
    assert [path.name for path in paths] == [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]


def test_a_run_pauses_with_the_cause_and_no_call_counts_against_the_model(laptop, lead):
    provider, run = laptop.providers["m"], ["run", "s", "--model", "m", "--task", "read"]
    provider.answer_all()
    with laptop.disks.store.full(but_for=PAGE):
        assert "paused. The file store is full" in laptop.run(*run, status=1).stderr
        with database_of(laptop) as database:  # The server's own worker may still be at a call.
            eventually(lambda: database.execute("SELECT count(lease_until) FROM runs_call").fetchone() == (0,))
        assert_whole_files(laptop)
    assert (replies_of(lead, "m"), provider.requests) == ({"pending": CASES}, [])
    laptop.run(*run, "--resume")
    assert replies_of(lead, "m") == {"answered": CASES}
    assert [len(request.images) for request in provider.requests] == [1] * CASES


def replies_of(lead, model):
    return Counter(row["status"] for row in lead.table("responses") if row["model"] == model)


def test_with_the_database_on_a_full_disk_people_are_told_and_replies_wait(laptop, lead):
    provider = laptop.providers["n"]
    reader = Person(laptop.address, "ann", "read")
    laptop.cleanup.callback(reader.leave)
    reader.submit(1)
    reader.finish()
    run = laptop.start("run", "s", "--model", "n", "--task", "read")
    provider.in_flight()

    with database_of(laptop) as database:
        # SQLite would otherwise go on for a while in the room that its log already has.
        eventually(lambda: database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
        with laptop.disks.home.full():
            provider.answer_some(AT_ONCE)
            eventually(lambda: any("Replies are waiting" in each.log.read_text() for each in (run, laptop.web)))
            reader.submit(2)
            reader.wait_until(lambda reader: reader.turned_away)
            assert "disk is full" in reader.turned_away[0].json()["detail"]
            assert "make room" in upload(lead, "refused").text
        reader.finish()
        provider.answer_all()
        assert run.wait(240) == 0, run.log.read_text()
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    assert exported_reads(lead) == ledger_of(reader)
    assert replies_of(lead, "n") == {"answered": CASES}
    assert provider.asked == Counter(f"Case r{n}." for n in range(CASES))
    assert not list((laptop.folder / "home/uploads").glob("*"))


def test_an_import_and_a_masking_stop_with_the_cause_blame_no_file_and_go_on(laptop, lead):
    batch = upload(lead, "one", "two", "three").url.path
    with laptop.disks.store.full(but_for=PAGE):
        lead.send_form(f"{batch}choose/", {"confirm": "", "tasks": "read"})
        report = ended(lead, batch)
        assert_whole_files(laptop)
    assert "The file store is full" in report
    assert "one.png" not in report
    lead.send_form(f"{batch}resume/")
    assert "file store" not in ended(lead, batch)
    before = attachments(lead)
    assert all(before[name] for name in ("one", "two", "three"))

    picture = re.search(r'name="picture" value="(\d+)"', lead.get("/studies/s/cases/masking/").text)[1]
    masking = "/studies/s/cases/masking/apply/", {"picture": picture, "boxes": "[[0, 0, 0.5, 0.2]]"}
    with laptop.disks.store.full(but_for=PAGE):
        refused = lead.send_form(*masking, headers=JSON)
        assert_whole_files(laptop)
        assert lead.get(f"/studies/s/cases/masking/{before['one']}/").status_code == 200
    assert (refused.status_code, "file store is full" in refused.json()["detail"]) == (503, True)
    assert attachments(lead) == before
    assert lead.send_form(*masking).json() == {"errors": {}}
    assert len(attachments(lead).items() - before.items()) == 1


def test_a_record_is_not_called_damaged_when_its_temporary_copy_has_no_room(tmp_path, monkeypatch):
    header = writers.wfdb(tmp_path, signal="r.dat 212 1000/mV")  # A packed format, which is read from a copy.
    with ExitStack() as cleanup:
        disk = Disk(tmp_path / "temporary", cleanup)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
        with disk.full(), pytest.raises(OSError, match="No space left"):
            files.read(header)
