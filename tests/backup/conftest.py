import pytest

from tests.backup import seaweed
from tests.backup.fixtures import releases
from tests.backup.steps import inside, unpack_home
from tests.installation import installed


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with seaweed.serving(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def laptop(tmp_path_factory):
    """The newest fixture's SQLite home, with a new backup of it and what could be seen in it then."""
    with installed(tmp_path_factory.mktemp("laptop"), team=False) as site:
        unpack_home(releases()[-1], site)
        site.backup = site.folder / "backup.zip"
        site.said = site.run("backup", site.backup).stderr
        (site.seen,) = inside(site, "observe")
        yield site
