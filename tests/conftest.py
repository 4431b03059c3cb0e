import os
from importlib import import_module

import pytest
from django.core.cache import cache
from django.db.backends.base.operations import BaseDatabaseOperations
from django.test import Client

import ecgreview.celery  # noqa: F401
from tests import factories
from tests.installation import installed

ON_POSTGRES = bool(os.environ.get("TEST_DATABASE_URL"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # The browser tests that share this process's database are about scripts. Other tests cover their views.
        fixtures = set(item.fixturenames)
        if "live_server" in fixtures:
            continue
        if {"db", "transactional_db", "site", "empty_site"} & fixtures or item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.fixture(scope="session", autouse=True)
def _the_audit_log_may_be_emptied_between_tests():
    triggers = import_module("annotations.studies.migrations.0002_append_only_audit")
    flush = BaseDatabaseOperations.execute_sql_flush

    def unguarded(self, statements):
        vendor = self.connection.vendor
        flush(self, [*triggers.UNGUARD[vendor], *statements, *triggers.GUARD[vendor]])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", unguarded)
        yield


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path_factory):
    """Each test has its own file store and uploads."""
    settings.HOME = tmp_path_factory.mktemp("home")
    settings.MEDIA_ROOT = settings.HOME / "files"
    cache.clear()


@pytest.fixture
def study(db):
    return factories.study()


@pytest.fixture
def cast(study):
    return factories.cast(study)


@pytest.fixture
def client_of():
    def signed_in(member):
        client = Client()
        client.force_login(getattr(member, "user", member))
        return client

    return signed_in


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Migrating takes seconds, so it is done once and the database is copied."""
    with installed(tmp_path_factory.mktemp("migrated"), team=ON_POSTGRES) as installation:
        installation.run("study", "list")
        yield installation


@pytest.fixture
def site(tmp_path, migrated):
    """A laptop's installation or, when the suite runs on PostgreSQL, a team server's."""
    with installed(tmp_path, team=ON_POSTGRES, copy_of=migrated) as installation:
        yield installation


@pytest.fixture
def empty_site(tmp_path):
    """As `site`, before any command has been run."""
    with installed(tmp_path, team=ON_POSTGRES) as installation:
        yield installation


@pytest.fixture
def team_site(tmp_path):
    with installed(tmp_path, team=True) as installation:
        yield installation
