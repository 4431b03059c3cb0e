import pytest


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)
