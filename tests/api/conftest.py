import pytest

from tests.api.calling import Caller


@pytest.fixture
def api(cast):
    """The lead's script."""
    return Caller(cast.lead)
