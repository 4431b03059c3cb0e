import pytest

from annotations.reads.models import Reference
from ecgreview.imports.benchmarks.diagnoses import diagnoses_of
from ecgreview.imports.benchmarks.tasks import definition, options_of
from tests import factories
from tests.imports.benchmarks.miniatures import references, write_record
from tests.imports.importing import reasons, run_import


@pytest.fixture
def study(db):
    return factories.study("encoders", "ecg-encoders")


def test_the_label_sets_have_their_published_sizes(study):
    sizes = {task.benchmark: len(task.field_list[0].options) for task in study.tasks.exclude(benchmark="")}
    del sizes["csn-diagnoses"]
    assert sizes == {"ptbxl-super": 5, "ptbxl-sub": 23, "ptbxl-form": 19, "ptbxl-rhythm": 12, "cpsc": 9, "code-test": 6}
    assert all(tuple(t.field_list[0].options) == options_of(t.benchmark) for t in study.tasks.exclude(benchmark=""))


def test_a_task_that_an_import_adds_can_be_scored_without_probabilities():
    assert definition("ptbxl-sub").primary_metric == ""


def test_csn_pools_two_hospitals_and_what_one_never_labelled_is_unknown(study, tmp_path):
    for name in ("JS00001", "JS20001"):
        write_record(tmp_path / name, comments=["Dx: 426177001"])
    assert reasons(run_import(study, "cases", tmp_path)) == []

    chapman, ningbo = ({each.option for each in diagnoses_of(source)} for source in ("chapman", "ningbo"))
    assert set(options_of("csn-diagnoses")) == chapman | ningbo
    assert references(study, "csn-diagnoses") == {"JS00001": ["Sinus bradycardia"], "JS20001": ["Sinus bradycardia"]}
    unknown = Reference.objects.get(item__case__key="JS00001").unknown["diagnoses"]
    assert set(unknown) == {option.value for option in ningbo - chapman}


def test_an_outcome_that_is_blank_is_unknown_for_that_label_only(study, tmp_path):
    write_record(tmp_path / "ecgs" / "A0001", comments=["Dx: 59118001"])
    run_import(study, "cases", tmp_path / "ecgs")
    (tmp_path / "catheter.csv").write_text("case_id,high_wedge,high_mpap\nA0001,1,\n")
    assert reasons(run_import(study, "references", tmp_path / "catheter.csv")) == []

    reference = Reference.objects.get(item__task__slug="haemodynamics")
    assert (reference.values, reference.unknown) == (
        {"catheterisation": ["high_wedge"]},
        {"catheterisation": ["high_mpap"]},
    )
