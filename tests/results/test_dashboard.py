import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotations.cases.models import Exposure
from evaluations.results import latest
from evaluations.runs.models import Model, Response
from tests import factories
from tests.results.studies import answers, items

NORMAL = {"heart_rate": 70, "rhythm": "regular", "findings": []}
AF = {"heart_rate": 130, "rhythm": "irregular", "findings": ["AF"]}


@pytest.fixture
def page(study, cast, client_of):
    client = client_of(cast.lead)
    return lambda: " ".join(
        re.sub("<[^>]*>", " ", client.get(reverse("results:dashboard", args=[study.slug])).text).split()
    )


def test_an_empty_study_says_what_to_do(page):
    assert "No results yet" in page()
    assert "Leaderboard" not in page()


def test_answers_without_references_say_so(study, page):
    answers("m", items(study, [None]), [NORMAL])
    assert "No references yet." in page()


def test_it_shows_each_figure_with_its_interval_counts_and_caveats(study, cast, page):
    asked = items(study, [NORMAL] * 6 + [AF] * 3)
    answers("plain", asked, [NORMAL] * 7 + ["refused", "failed"])
    Model.objects.update(kind=Model.Kind.BASELINE)
    [report] = items(study, [None], "report")
    factories.reference(report, "AF", "Fast")
    factories.grade(answers("plain", [report], [{"report": "AF."}])[0], cast.grader, "covered", "missed", holistic=80)
    shown = page()
    for words in (
        "Download scores (CSV)",
        "Built in, not a language model",
        "Interim results.",
        "Fewer than 30 patients.",
        "Accuracy Majority baseline F1, all labels",
        "75.0% 40.9 to 92.9",
        "8 responses 8 cases, 8 patients Scored 0, wholly or in a field: 1 refused Left out: 1 failed",
        "Key-point recall Holistic quality Composite",
        "50.0 80.0 65.0",
        "0.5 × key-point recall + 0.5 × holistic quality.",
        "AF In 2 of 8 cases. Too little support",
    ):
        assert words in shown
    assert not Exposure.objects.exists()


def test_a_score_that_falls_back_says_so(study, page):
    study.tasks.filter(slug="read").update(primary_metric="f1")
    answers("m", items(study, [NORMAL, AF]), [NORMAL, AF])
    assert "so this task is scored over all labels" in page()


def test_it_is_computed_again_after_any_change_and_only_then(study, page, monkeypatch):
    asked = items(study, [NORMAL] * 4)
    answers("m", asked, [NORMAL] * 4)
    assert "m 4 cases, 4 patients 100.0" in page()
    with monkeypatch.context() as patch:
        patch.delattr(latest, "compute_scores")
        page()
    Response.objects.filter(item=asked[0]).update(values=AF)
    assert "m 4 cases, 4 patients 75.0" in page()
    study.cases.filter(pk=asked[1].case_id).update(exclusion="Noise")
    assert "m 3 cases, 3 patients 66.7" in page()
    study.cases.update(patient="one")
    assert "m 3 cases, 1 patient 66.7" in page()
    study.tasks.update(primary_metric="within_tolerance")
    study.tasks.get(slug="read").fields.update(tolerance=100)
    assert "m 3 cases, 1 patient 100.0" in page()


def test_more_cases_and_models_take_no_more_queries(study, page):
    counts = []
    for prefix, cases in (("few", 2), ("many", 20)):
        answers(prefix, items(study, [NORMAL] * cases, prefix=prefix), [AF] * cases)
        with CaptureQueriesContext(connection) as queries:
            page()
        counts.append(len(queries))
    assert counts[0] == counts[1]
