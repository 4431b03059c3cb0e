import hashlib
import json
import random
from zipfile import ZipFile

import pytest

from annotations.errors import Refusal
from ecgreview.backup.archive import opened
from tests.backup.steps import members_of, write_sealed
from tests.installation import installed
from tests.upgrade.fixtures import releases

BACKUP = releases()[0] / "backup.zip"
CASES = "tables/cases.case.jsonl"


def refusal_of(path):
    with pytest.raises(Refusal) as refused, opened(path):
        pass
    return str(refused.value)


def with_manifest(members, **changes):
    return members | {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | changes)}


def listing(members, name, content):
    checksums = json.loads(members["manifest.json"])["checksums"] | {name: hashlib.sha256(content).hexdigest()}
    return with_manifest(members | {name: content}, checksums=checksums)


def test_a_backup_packed_again_as_the_manual_describes_it_opens(tmp_path):
    members = members_of(BACKUP)
    with opened(write_sealed(tmp_path / "again.zip", members)) as archive:
        assert b"".join(archive.lines("cases.case")) == members[CASES]


def test_one_flipped_bit_anywhere_is_noticed(tmp_path):
    whole, path, chance = BACKUP.read_bytes(), tmp_path / "flipped.zip", random.Random(0)
    headers_and_end = [*range(0, 60, 5), *range(len(whole) - 120, len(whole), 3)]
    for place in [*headers_and_end, *chance.sample(range(len(whole)), 30)]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << chance.randrange(8)
        path.write_bytes(flipped)
        assert "damaged" in refusal_of(path)


@pytest.mark.parametrize("kept", [0, 10, 100_000, -1, -64])
def test_a_backup_that_is_cut_short_is_refused(tmp_path, kept):
    (tmp_path / "short.zip").write_bytes(BACKUP.read_bytes()[:kept])
    assert "its end is missing" in refusal_of(tmp_path / "short.zip")


def test_another_programs_zip_is_refused(tmp_path):
    with ZipFile(tmp_path / "holiday.zip", "w") as zipped:
        zipped.writestr("manifest.json", "{}")
    assert "is not an ecgreview backup" in refusal_of(tmp_path / "holiday.zip")


@pytest.mark.parametrize("start", ["manifest.json", "secret-key", CASES, "files/"])
def test_a_backup_that_lacks_a_member_is_refused(tmp_path, start):
    members = members_of(BACKUP)
    del members[next(name for name in members if name.startswith(start))]
    assert "is missing" in refusal_of(write_sealed(tmp_path / "lacking.zip", members))


def test_a_changed_table_is_refused(tmp_path):
    members = members_of(BACKUP)
    members[CASES] = members[CASES].replace(b"being-graded", b"being-marked")
    assert f"the checksum of '{CASES}' is wrong" in refusal_of(write_sealed(tmp_path / "changed.zip", members))


def test_a_file_under_another_files_name_is_refused(tmp_path):
    members = listing(members_of(BACKUP), f"files/aa/{'a' * 64}", b"something else")
    assert "the checksum of 'files/aa/" in refusal_of(write_sealed(tmp_path / "misnamed.zip", members))


@pytest.mark.parametrize("name", ["../escaped", "/escaped", "files/../../escaped", "tables/..\\..\\a.b.jsonl"])
def test_a_member_that_points_elsewhere_is_refused(tmp_path, name):
    members = listing(members_of(BACKUP), name, b"text")
    assert "does not belong in it" in refusal_of(write_sealed(tmp_path / "escaping.zip", members))


def test_a_later_format_is_refused_as_such(tmp_path):
    path = write_sealed(tmp_path / "later.zip", {"manifest.json": json.dumps({"format": 2})})
    assert "is in backup format 2, and this release reads up to 1. Upgrade" in refusal_of(path)


def test_a_damaged_backup_is_refused_before_even_a_home_is_made(tmp_path):
    (tmp_path / "short.zip").write_bytes(BACKUP.read_bytes()[:-500])
    with installed(tmp_path, team=False) as site:
        assert "its end is missing" in site.run("restore", tmp_path / "short.zip", status=1).stderr
    assert not (tmp_path / "home").exists()
