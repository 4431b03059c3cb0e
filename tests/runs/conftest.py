import pytest

from evaluations.runs import outcomes
from evaluations.runs.catalogue import save_model
from evaluations.runs.models import Model
from tests.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer(reply="heart_rate: 72\nrhythm: regular\nfindings: none") as started:
        yield started


@pytest.fixture
def model(db, server, monkeypatch):
    monkeypatch.setattr(outcomes, "FIRST_RETRY_SECONDS", 0)
    return save_model(Model(name="local", provider="openai-compatible", model_id="m", base_url=server.url), "", None)
