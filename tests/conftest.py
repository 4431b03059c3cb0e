import gc
import shutil
from importlib import import_module
from uuid import uuid4

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client, TransactionTestCase

import ecgreview.celery  # noqa: F401
from ecgreview.operations import presence
from tests import factories
from tests.commands import Commands
from tests.migrated import migrated_database
from tests.needs import ON_POSTGRES

pytest_plugins = ["tests.results.oracle"]


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays, so the collector need not look at it again and again.


def pytest_runtest_protocol(item, nextitem):
    """pytest's own, called from a frame so large that CPython sets aside room for all the frames below it.

    CPython otherwise asks the system for each further 16 kB of frames, and gives them back as soon as a call returns.
    That took a fifth of the time of the tests of routes.
    """
    return item.config.pluginmanager.get_plugin("runner").pytest_runtest_protocol(item, nextitem)


pytest_runtest_protocol.__code__ = pytest_runtest_protocol.__code__.replace(co_stacksize=2**16)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings):
    if not ON_POSTGRES:
        shutil.copy(migrated_database(), connection.settings_dict["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Or Django would replace that copy."""
    return not ON_POSTGRES


@pytest.fixture(scope="session", autouse=True)
def _tables_are_emptied_after_commits():
    """In place of Django's flush, which the audit log would refuse, and which takes PostgreSQL a second."""
    triggers = import_module("annotations.studies.migrations.0002_append_only_audit")
    filled_by_migrating = {"auth_permission", "django_content_type"}

    def empty(test):
        tables = set(connection.introspection.django_table_names()) - filled_by_migrating
        deletions = [f"DELETE FROM {table}" for table in sorted(tables)]
        vendor = connection.vendor
        connection.ops.execute_sql_flush([*triggers.UNGUARD[vendor], *deletions, *triggers.GUARD[vendor]])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", empty)
        yield


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path_factory):
    """Each test has its own file store and uploads."""
    settings.HOME = tmp_path_factory.mktemp(uuid4().hex, numbered=False)  # Numbering lists every earlier one.
    settings.MEDIA_ROOT = settings.HOME / "files"
    cache.clear()


@pytest.fixture(autouse=True)
def _no_worker_is_awaited():
    """An earlier test's command may have begun to wait for one, and a minute later pages would warn of it."""
    presence.waiting_since = None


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


@pytest.fixture
def cli(transactional_db, tmp_path, capsys):
    """Commands start threads, which cannot see into a test's transaction and would wait for its lock."""
    return Commands(tmp_path, capsys)
