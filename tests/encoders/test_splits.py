from collections import Counter

import pytest

from annotations.cases.curation import exclude, include
from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.reads.assignment import assign, submit_reads
from annotations.reads.order import readable
from annotations.studies.definitions import Workflow
from evaluations.encoders.splits import Rule, require_sound_split, split_cases, undo_split
from evaluations.grading.order import entries_of
from evaluations.runs.catalogue import find_model
from evaluations.runs.models import Response
from evaluations.runs.starting import start_run
from tests import factories

pytestmark = pytest.mark.postgres


def splits(study):
    return dict(study.cases.values_list("key", "split"))


def add(study, *cases):
    """Each is a key, a patient and metadata."""
    Case.objects.bulk_create(Case(study=study, key=key, patient=patient, metadata=data) for key, patient, data in cases)


def test_the_split_is_read_from_metadata_in_its_usual_spellings(study):
    add(study, ("a", "", {"split": "Training"}), ("b", "", {"split": "val"}), ("c", "p", {"split": "test"}))
    add(study, ("d", "p", {}))
    split_cases(study, Rule(), None)

    assert splits(study) == {"a": "train", "b": "validation", "c": "test", "d": "test"}


def test_folds_can_be_named(study):
    add(study, *((str(fold), "", {"fold": fold}) for fold in (1, 8, 9.0, 10)))
    split_cases(study, Rule("fold", ("9",), ("10",)), None)

    assert splits(study) == {"1": "train", "8": "train", "9.0": "validation", "10": "test"}


def test_patients_drawn_at_random_stay_whole_and_stay_put_when_cases_are_added(study):
    add(study, *((f"case-{n}", f"patient-{n // 2}", {}) for n in range(100)))
    split_cases(study, Rule(), None)
    before = splits(study)
    assert Counter(before.values()) == {"train": 70, "validation": 10, "test": 20}
    assert all(before[f"case-{n}"] == before[f"case-{n + 1}"] for n in range(0, 100, 2))

    add(study, *((f"later-{n}", f"patient-{n + 40}", {}) for n in range(30)))
    with pytest.raises(Refusal, match=r"added since the split was made \(30\)"):
        require_sound_split(study)
    split_cases(study, Rule(), None)
    require_sound_split(study)
    assert before.items() < splits(study).items()

    split_cases(study, Rule(seed=2), None)
    assert not before.items() < splits(study).items()


def test_a_patient_in_two_splits_is_refused_even_if_the_case_comes_back_later(study):
    add(study, ("a", "p", {"split": "train"}), ("b", "p", {"split": "test"}))
    cause = r"patient of cases a \(train\) and b \(test\) is in more than one split"
    with pytest.raises(Refusal, match=cause):
        split_cases(study, Rule(), None)
    assert set(splits(study).values()) == {""}

    first = [study.cases.get(key="a").pk]
    exclude(study, first, "Seen twice", None)
    split_cases(study, Rule(), None)
    include(study, first, None)
    with pytest.raises(Refusal, match=cause):
        require_sound_split(study)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Rule("fold"), "The fold of case a is “3”, which is not train"),
        (Rule("flod"), "No case has metadata named “flod”"),
        (Rule("fold", ("9",), ("10",)), "leaves no test case"),
        (Rule("fold", ("3",), ("3",)), "cannot mean both"),
        (Rule(validation_percent=60, test_percent=60), "add up to"),
    ],
)
def test_a_rule_that_cannot_be_followed_says_why(study, rule, cause):
    add(study, ("a", "", {"fold": 3}))

    with pytest.raises(Refusal, match=cause):
        split_cases(study, rule, None)


def test_a_read_submitted_while_its_case_was_for_training_settles_once_the_split_is_undone(transactional_db):
    study = factories.study(workflow=Workflow.SINGLE)
    case, _ = (factories.case(study, name, metadata={"split": name}) for name in ("train", "test"))
    opened = assign(factories.cast(study).reader, case.pk)
    split_cases(study, Rule(), None)
    submit_reads(opened, {item.pk: factories.answer(rhythm="regular") for item in case.items.all()})
    undo_split(study, None)
    assert [item.references.get().source for item in case.items.all()] == ["single", "single"]


def test_only_test_cases_are_read_asked_and_graded_until_the_split_is_undone(study, cast):
    cases = [factories.case(study, name, metadata={"split": name}) for name in ("train", "validation", "test")]
    for case in cases:
        report = factories.item(case, "report")
        factories.reference(report, "Sinus rhythm", report="Sinus rhythm.")
        factories.response(report, "model", "Sinus rhythm.")

    def at_work():
        return (
            set(readable(cast.reader).values_list("case", flat=True)),
            {entry.case_id for entry in entries_of(study)},
            set(Response.objects.counting(study).values_list("item__case", flat=True)),
        )

    split_cases(study, Rule(), None)
    assert at_work() == ({cases[2].pk},) * 3
    run = start_run(study, find_model("majority-baseline"), list(study.tasks.all()), None)
    assert set(run.responses.values_list("item__case", flat=True)) == {cases[2].pk}

    undo_split(study, None)
    assert at_work() == ({case.pk for case in cases},) * 3
