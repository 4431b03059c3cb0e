import pytest

from tests import factories


@pytest.fixture
def study(db):
    return factories.study("bench", "ecgbench")
