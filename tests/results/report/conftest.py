import pytest

from evaluations.results.report import findings
from tests.runs.conftest import model, server  # noqa: F401


@pytest.fixture(autouse=True)
def figures(request, monkeypatch):
    """Drawing is slow, so only a test that asks for this by name has figures."""
    if "figures" not in request.function.__code__.co_varnames:
        monkeypatch.setattr(findings, "study_charts", lambda study, scope: [])
