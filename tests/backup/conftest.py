import pytest

from ecgreview.backup import database
from tests import factories


@pytest.fixture(scope="module")
def _known_models():
    return {}


@pytest.fixture
def study(transactional_db, monkeypatch, _known_models):
    """Working the models out from the migrations is slow, so it is done once."""
    _known_models.update(_known_models or database.present_models())
    monkeypatch.setattr(database, "present_models", lambda: _known_models)
    return factories.study()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup.zip"
