"""Every release's home and backup open in this one, and show what they showed then."""

import csv
import io
import json
import math
from contextlib import suppress

import pytest

from tests.backup.fixtures import releases
from tests.backup.steps import assert_secrets_work, inside, members_of, unpack_home
from tests.installation import installed

EARLIER = {"DJANGO_SETTINGS_MODULE": "tests.backup.releases.settings", "TEST_RELEASE": "earlier"}
LATER = EARLIER | {"TEST_RELEASE": "later"}
every_release = pytest.mark.parametrize("release", releases(), ids=lambda folder: folder.name)


def cells(text, columns):
    return [row[column] for row in csv.DictReader(io.StringIO(text, newline="")) for column in columns]


def alike(cell, stored):
    """The last digits of a computed number differ between processors."""
    with suppress(ValueError):
        return cell == stored or math.isclose(float(cell), float(stored), rel_tol=1e-9, abs_tol=1e-9)
    return False


def assert_as_stored(seen, release):
    """A later release may add columns, and reword the dictionary."""
    stored = {name: content.decode() for name, content in members_of(release / "expected.zip").items()}
    facts = json.loads(stored.pop("facts.json"))
    assert {name: seen[name] for name in facts} == facts
    assert_secrets_work(seen)
    del stored["dictionary.csv"]
    for name in ("cases", "reads", "references", "responses", "grades", "scores"):
        assert stored[f"{name}.csv"].count("\n") > 5
    for name, text in stored.items():
        columns = next(csv.reader(io.StringIO(text, newline="")))
        now = cells(seen["exports"][name.removesuffix(".csv")], columns)
        assert [pair for pair in zip(now, cells(text, columns), strict=True) if not alike(*pair)] == [], name


@every_release
def test_a_home_opens(release, laptop, tmp_path):
    if release == releases()[-1]:
        return assert_as_stored(laptop.seen, release)
    with installed(tmp_path, team=False) as site:
        unpack_home(release, site)
        return assert_as_stored(*inside(site, "observe"), release)


@every_release
def test_a_backup_restores(release, site):
    site.run("restore", release / "backup.zip")
    assert_as_stored(*inside(site, "observe"), release)


def test_an_earlier_schema_is_migrated_in_one_step_with_the_restore_and_a_later_one_is_refused(site, tmp_path):
    backup = tmp_path / "earlier.zip"
    with installed(tmp_path / "source", team=False) as source:
        unpack_home(releases()[-1], source)
        source.run("backup", backup, **EARLIER)
    refused = site.run("restore", backup, status=1).stderr
    assert "made by a newer installation" in refused
    assert "releases.0001_initial" in refused

    site.environment |= LATER
    assert "It is still empty" in site.run("restore", backup, status=1, TEST_MIGRATION_FAILS="yes").stderr
    site.run("restore", backup)
    body = f"made in {tmp_path / 'source' / 'home' / 'ecgreview.sqlite3'}".upper()
    assert inside(site, "notes") == [[{"id": 1, "body": body, "follows_id": 1, "stars": 3}]]
    assert "belongs to a newer release" in site.run("study", "list", status=1, **EARLIER).stderr
