import pytest

from annotations.accounts.users import create_account
from tests.accounts.steps import PROVIDER_NAME, provider_running
from tests.factories import PASSWORD


@pytest.fixture
def person(db):
    return create_account("Ana Ruiz", "ana@example.org", PASSWORD)


@pytest.fixture
def administrator(db):
    return create_account("Ida Tan", "ida@example.org", PASSWORD, is_admin=True)


@pytest.fixture
def office(administrator, client_of):
    """The administrator's browser."""
    return client_of(administrator)


@pytest.fixture(scope="module")
def running_provider():
    with provider_running() as provider:
        yield provider


@pytest.fixture
def provider(running_provider, settings):
    settings.OIDC_ISSUER, settings.OIDC_NAME = running_provider.address, PROVIDER_NAME
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "ecgreview", "a client secret"
    return running_provider
