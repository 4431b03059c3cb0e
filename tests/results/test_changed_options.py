import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.errors import Refusal
from annotations.reads.models import Read
from annotations.studies.models import Field
from evaluations.results.exports.scores import SCORE_TABLES
from evaluations.results.scoring.scope import EVERYTHING
from evaluations.runs.lifecycle import resume_run
from tests import factories


def values(study, table, metric):
    _, rows = SCORE_TABLES[table](study, EVERYTHING)
    return {row["label"]: row["value"] for row in rows if (row["field"], row["metric"]) == ("findings", metric)}


def test_a_model_is_not_marked_down_for_a_retired_label(study):
    item = factories.item(factories.case(study), "read")
    factories.reference(item, findings=["AF", "LBBB"])
    factories.response(item, "m", "findings: AF")
    assert values(study, "scores", "accuracy") == {"": 0}
    options = [{"value": "AF"}, {"value": "LBBB", "retired": True}, {"value": "RBBB"}]
    Field.objects.filter(slug="findings").update(option_definitions=options)
    assert values(study, "scores", "accuracy") == {"": 1}
    assert values(study, "scores", "f1").get("LBBB") is None


def test_readers_do_not_differ_on_a_label_that_one_was_never_offered(study, cast):
    for n, (first, second) in enumerate([(["AF"], ["AF"]), ([], []), ([], ["AF"])]):
        case = factories.case(study, f"case-{n}")
        factories.read(cast.reader, case, findings=first)
        factories.read(cast.other_reader, case, findings=second)
    assert values(study, "agreement", "cohen_kappa")["AF"] == pytest.approx((2 / 3 - 4 / 9) / (1 - 4 / 9))
    Read.objects.filter(reader=cast.reader, item__case=case).update(unknown={"findings": ["AF"]})
    assert values(study, "agreement", "cohen_kappa")["AF"] == 1


def test_a_run_with_the_earlier_options_is_pointed_out_and_not_resumed(study, cast, client_of):
    item = factories.item(factories.case(study), "read")
    factories.reference(item, findings=["AF"])
    run = factories.response(item, "m", "findings: AF").run
    study.tasks.update(options_changed_at=timezone.now())
    page = client_of(cast.lead).get(reverse("results:dashboard", args=["small"])).text
    assert "Options have changed" in page
    assert "References: 1 imported" in page
    with pytest.raises(Refusal, match="Start a new run"):
        resume_run(run, None)
