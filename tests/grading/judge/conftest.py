from types import SimpleNamespace

import pytest

from annotations.reads.answers import Point
from tests import factories
from tests.grading.judge.judging import verdicts_on
from tests.runs.conftest import model, server  # noqa: F401

POINTS = (
    Point(field="report", text="Atrial fibrillation", weight=3, critical=True),
    "LBBB",
    Point(field="report", text="STEMI", weight=2, negative=True),
)


@pytest.fixture
def judge(model, server):  # noqa: F811
    server.reply = lambda request: verdicts_on(request.text)
    model.input_price, model.output_price = 1000, 2000  # 120 tokens in and 30 out cost 0.18.
    model.save()
    return model


@pytest.fixture
def scene(study):
    """Five texts to grade, of which two are identical, and a refusal."""
    first, second = (factories.item(factories.case(study, key, context="Palpitations."), "report") for key in "12")
    factories.reference(first, *POINTS, report="AF with left bundle branch block.")
    factories.reference(second, "Sinus rhythm")
    factories.response(first, "alpha-1", "Atrial fibrillation with LBBB.")
    factories.response(first, "beta-1", "As beta-1, I see atrial fibrillation and a STEMI.")
    factories.response(first, "gamma-1", "I'm sorry, but I can't help with that.")
    for name in ("alpha-1", "beta-1"):
        factories.response(second, name, "Sinus rhythm.")
    factories.response(second, "gamma-1", "Flutter.")
    return SimpleNamespace(first=first, second=second)
