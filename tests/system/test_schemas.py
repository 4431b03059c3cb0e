"""A backup meets a release with another schema. tests/backup/releases/ is an app that has two."""

import pytest

from tests.backup.steps import inside
from tests.installation import installed
from tests.upgrade.fixtures import releases, unpack_home

pytestmark = pytest.mark.postgres

EARLIER = {"DJANGO_SETTINGS_MODULE": "tests.backup.releases.settings", "TEST_RELEASE": "earlier"}
LATER = EARLIER | {"TEST_RELEASE": "later"}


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
