import pytest
from django.core.cache import cache
from django.test import Client

import ecgreview.celery  # noqa: F401
from tests import factories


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
