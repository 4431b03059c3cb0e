import shutil

import pytest

from tests.backup.steps import inside
from tests.installation import installed
from tests.migrated import migrated_database
from tests.needs import ON_POSTGRES
from tests.system import seaweed
from tests.system.browser.chromium import chromium
from tests.upgrade.fixtures import releases, unpack_home


@pytest.fixture(scope="session")
def migrated_laptop(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("migrated"), team=False) as installation:
        (installation.folder / "home").mkdir()
        shutil.copy(migrated_database(), installation.folder / "home/ecgreview.sqlite3")
        yield installation


@pytest.fixture(scope="session")
def migrated_team(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("migrated"), team=True) as installation:
        installation.run("study", "list")
        yield installation


@pytest.fixture(scope="session")
def migrated(request):
    return request.getfixturevalue("migrated_team" if ON_POSTGRES else "migrated_laptop")


@pytest.fixture
def site(tmp_path, migrated):
    """A laptop's installation or, when the suite runs on PostgreSQL, a team server's."""
    with installed(tmp_path, team=ON_POSTGRES, copy_of=migrated) as installation:
        yield installation


@pytest.fixture
def laptop_site(tmp_path, migrated_laptop):
    with installed(tmp_path, team=False, copy_of=migrated_laptop) as installation:
        yield installation


@pytest.fixture
def team_site(tmp_path, migrated_team):
    with installed(tmp_path, team=True, copy_of=migrated_team) as installation:
        yield installation


@pytest.fixture
def empty_site(tmp_path):
    """As `site`, before any command has been run."""
    with installed(tmp_path, team=ON_POSTGRES) as installation:
        yield installation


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


@pytest.fixture(scope="session")
def _playwright_may_use_the_database():
    # Playwright's synchronous API keeps an event loop running, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield


@pytest.fixture(scope="module")
def browser(_playwright_may_use_the_database):
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error or a breach of the CSP fails the test."""
    contexts, faults = [], []

    def opened(base_url):
        context = browser.new_context(base_url=base_url, viewport={"width": 1440, "height": 900})
        contexts.append(context)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()
    assert not faults
