import errno
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from annotations.cases import storage
from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.studies.models import AuditEntry
from ecgreview.backup import database, files, keys
from ecgreview.backup.archive import opened
from ecgreview.backup.restoring import restore_files
from ecgreview.backup.saving import back_up
from ecgreview.erasure import erase_case, sweep
from tests import factories
from tests.backup.steps import members_of, rows_in
from tests.cases.scenes import picture_case, stored_files

pytestmark = pytest.mark.postgres


def by_someone_else(work):
    """On another connection. Were it kept waiting for the backup, it would never finish."""

    def on_own_connection():
        try:
            with transaction.atomic():
                work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_own_connection).result()


def hashes_in(path):
    return {name.rpartition("/")[2] for name in members_of(path) if name.startswith("files/")}


def test_a_backup_is_of_one_moment_although_people_write_and_erase_all_through_it(study, path, monkeypatch):
    kept, doomed = picture_case(study, "kept", grey=1), picture_case(study, "doomed", grey=2)
    pictures, dump = stored_files(), database.dump

    def dump_after_a_write(model):
        if model._meta.app_label == "cases":
            by_someone_else(lambda: picture_case(study, model.__name__, grey=10 + len(stored_files())))
            by_someone_else(lambda: erase_case(doomed, None))
        return dump(model)

    monkeypatch.setattr(database, "dump", dump_after_a_write)
    back_up(path)
    assert [row["key"] for row in rows_in(path, "cases.case")] == ["kept", "doomed"]
    assert {row["case_id"] for row in rows_in(path, "cases.item")} == {kept.pk, doomed.pk}
    assert {row["attachment_id"] for row in rows_in(path, "cases.caseattachment")} == hashes_in(path) == pictures
    assert Case.objects.count() > 2
    sweep()
    assert pictures & stored_files() == {kept.attachments()[0].sha256}


def test_a_backup_is_private_and_logged_for_the_site_and_holds_no_sessions(study, path, client_of):
    client_of(factories.member(study, "Lea", "lead"))
    back_up(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "tables/sessions.session.jsonl" not in members_of(path)
    entry = AuditEntry.objects.latest("pk")
    made = json.loads(members_of(path)["manifest.json"])["id"]
    assert (entry.study, entry.action, entry.target) == (None, "backup.made", f"backup {made}")


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_backup(study, path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path.write_text("last week's")
    with pytest.raises(Refusal, match="exists already"):
        back_up(path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(Refusal, match="cannot be written: No space left"):
            back_up(path, replace=True)
    assert {each.name: each.read_text() for each in path.parent.iterdir()} == {"backup.zip": "last week's"}
    with pytest.raises(Refusal, match="is not a file"):
        back_up(path.parent, replace=True)
    with pytest.raises(Refusal, match="cannot be written: No such file"):
        back_up(path.parent / "nowhere" / "backup.zip")
    back_up(path, replace=True)
    assert rows_in(path, "studies.study")[0]["slug"] == study.slug


def test_lost_and_damaged_files_stop_a_backup_until_they_are_put_back(study, path, settings):
    cases = [picture_case(study, f"case-{grey}", grey=grey) for grey in (1, 2, 3)]
    lost, damaged, _ = (case.attachments()[0].sha256 for case in cases)
    back_up(path)
    erase_case(cases[2], None)
    storage.delete(lost)
    (settings.MEDIA_ROOT / storage.name_of(damaged)).write_bytes(b"rot")
    later = path.with_name("later.zip")
    with pytest.raises(Refusal, match=f"No backup was made.*{min(lost, damaged)}.*{max(lost, damaged)}"):
        back_up(later)
    assert not later.exists()
    assert back_up(later, allow_missing=True).lacking == sorted([lost, damaged])
    with opened(later) as archive:
        assert restore_files(archive) == ([], sorted([lost, damaged]))
    with opened(path) as archive:
        assert restore_files(archive) == (sorted([lost, damaged]), [])
    sweep()
    assert {storage.digest(storage.get(sha256)) for sha256 in stored_files()} == {lost, damaged}


def test_a_backup_without_the_key_restores_only_where_that_key_is_set(study, path, settings):
    check = back_up(path, with_key=False).key_check
    assert not any(settings.SECRET_KEY.encode() in content for content in members_of(path).values())
    keys.require_usable(check, None)
    settings.SECRET_KEY = "another"
    with pytest.raises(Refusal, match="Set ECGREVIEW_SECRET_KEY to the key of the site that made it"):
        keys.require_usable(check, None)


def test_one_backup_is_made_at_a_time(study, path, monkeypatch):
    monkeypatch.setattr(files, "_WAIT_SECONDS", 0)
    with files.holding(), pytest.raises(Refusal, match="Another backup is being made"):
        back_up(path)


def test_an_empty_home_is_not_backed_up_in_place_of_the_real_one(db, path):
    with pytest.raises(Refusal, match="There is nothing to back up"):
        back_up(path)


def test_a_killed_backups_file_is_cleared_but_not_one_that_is_being_written(study, tmp_path):
    folder = tmp_path / "nightly"
    folder.mkdir()
    writer = "import sys, pathlib; from ecgreview.backup.archive import writing\n"
    writer += "with writing(pathlib.Path(sys.argv[1]), False): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", writer, folder / "monday.zip"], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        back_up(folder / "tuesday.zip")
        assert len(list(folder.glob(".monday.zip.*.partial"))) == 1
        other.kill()
    back_up(folder / "wednesday.zip")
    assert sorted(file.name for file in folder.iterdir()) == ["tuesday.zip", "wednesday.zip"]
