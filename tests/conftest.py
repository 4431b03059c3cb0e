import os

import pytest
from django.core.cache import cache
from django.test import Client

import ecgreview.celery  # noqa: F401
from tests import factories
from tests.installation import installed


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db", "site"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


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


@pytest.fixture
def site(tmp_path):
    """A laptop's installation or, when the suite runs on PostgreSQL, a team server's."""
    with installed(tmp_path, team=bool(os.environ.get("TEST_DATABASE_URL"))) as installation:
        yield installation


@pytest.fixture
def team_site(tmp_path):
    with installed(tmp_path, team=True) as installation:
        yield installation
