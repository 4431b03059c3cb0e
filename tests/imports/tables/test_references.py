import pytest

from annotations.cases.pseudonyms import remember_keys
from annotations.errors import Refusal
from annotations.reads.answers import Point
from annotations.reads.models import KeyPoint, Reference
from ecgreview.imports.entries import MissingOption
from tests import factories

TWINS = """
name: Twins
tasks:
  - slug: first
    prompt: Choose.
    fields: &fields
      - slug: answer
        kind: choice
        lettered: true
        options: [Discharge, {value: cath, label: Catheterise, synonyms: [angiography]}, Observe]
  - {slug: second, prompt: Choose., fields: *fields}
"""


def current(key="007", task="read"):
    return Reference.objects.current().get(item__case__key=key, item__task__slug=task)


def test_the_task_is_the_one_that_fits_the_columns(bring):
    batch = bring("references", "Case ID,Heart Rate,RHYTHM,findings\n007,72.5,Irregular,rbbb | AF\nb,,regular,None\n")
    assert (batch.statuses, batch.warnings) == (["created", "created"], [])
    assert current().values == {"heart_rate": 72.5, "rhythm": "irregular", "findings": ["AF", "RBBB"]}
    assert current("b").values == {"rhythm": "regular", "findings": []}
    assert current().source == "imported"
    assert current().item.task.frozen_at


@pytest.mark.parametrize("written", ["B", "b.", "(B)", "CATH", "catheterise", "Angiography"])
def test_an_option_goes_by_letter_value_label_or_synonym(bring, written):
    twins = factories.study("twins", TWINS)
    factories.case(twins, "x")
    bring("references", f"case_id,answer\nx,{written}\n", twins, tasks=["second"])
    assert current("x", "second").values == {"answer": "cath"}


def test_a_task_is_asked_for_only_if_the_case_has_items_of_several_that_fit(bring):
    twins = factories.study("twins", TWINS)
    factories.case(twins, "both")
    twins.cases.create(key="one").items.create(task=twins.tasks.get(slug="second"))
    assert bring("references", "case_id,answer\none,A\n", twins).statuses == ["created"]
    with pytest.raises(MissingOption, match="first or second"):
        bring("references", "case_id,answer\nboth,A\n", twins)


def test_rows_of_a_task_that_was_not_chosen_are_left_out(bring):
    batch = bring("references", "case_id,task,rhythm,report\nb,read,regular,\nb,report,,Fine.\n", tasks=["report"])
    assert batch.statuses == ["ignored", "created"]


def test_a_blank_label_is_unknown_and_a_label_without_a_column_keeps_its_value(bring):
    bring("references", "case_id,AF,LBBB,RBBB\n007,yes,,0\n")
    assert (current().values, current().unknown) == ({"findings": ["AF"]}, {"findings": ["LBBB"]})
    batch = bring("references", "case_id,findings: LBBB\n007,1\nb,0\n")
    assert (current().values, current().unknown) == ({"findings": ["AF", "LBBB"]}, {})
    assert (current("b").values, current("b").unknown) == ({"findings": []}, {"findings": ["AF", "RBBB"]})
    assert "AF, RBBB" in batch.warnings[0]


def test_importing_again_adds_nothing_and_a_change_is_a_new_version_that_keeps_the_rest(bring):
    table = "case_id,heart_rate,rhythm\n007,70,regular\n"
    bring("references", table)
    assert bring("references", table).statuses == ["present"]
    bring("references", "case_id,heart_rate\n007,80\n")
    assert (current().version, current().values) == (2, {"heart_rate": 80, "rhythm": "regular"})


def test_a_report_and_its_key_points_may_come_in_separate_tables(bring):
    bring("references", 'case_id,key_points\n007,"AF\n\n Fast "\n')
    bring("references", "case_id,report\n007,Fast AF.\n")
    assert [point.text for point in current(task="report").key_points] == ["AF", "Fast"]
    points = '["AF", {"text": "STEMI", "weight": 2, "critical": true, "negative": true}]'
    bring("references", f'{{"case_id": "007", "key_points": {points}}}', name="table.jsonl")
    stemi = Point(field="report", text="STEMI", weight=2, critical=True, negative=True)
    assert current(task="report").answer == factories.answer("AF", stemi, report="Fast AF.")
    assert KeyPoint.objects.filter(text="AF").count() == 1


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("case_id,rhythm\n7,regular", "column case_id: there is no case “7”. If it is “007”"),
        ("case_id,rhythm\n,regular", "column case_id: it is blank"),
        ("case_id,task,rhythm\nb,raed,regular", "column task: the study has no task “raed”"),
        ("case_id,task,rhythm\nb,report,regular", "column task: the table has no column for the task report"),
        ("case_id,item_id,rhythm\nb,q1,regular", "column item_id: this case has no item “q1”"),
        ("case_id,rhythm\nb,regulr", "column rhythm: “regulr” is not an option. Did you mean “regular”?"),
        ("case_id,findings\nb,AF;none", "column findings: “none” is not an option"),
        ("case_id,heart_rate\nb,fast", "column heart_rate: “fast” is not a number"),
        ("case_id,AF\nb,0.7", "column AF: “0.7” is neither yes nor no"),
        ("case_id,findings,AF\nb,LBBB,1", "column AF: it disagrees with the column findings"),
        ('case_id,key_points\nb,"[{""text"": 1"', "column key_points: this is not a valid JSON list"),
        ('case_id,key_points\nb,"[{""text"": ""a"", ""weight"": 0}]"', "column key_points: a point's “weight”"),
    ],
)
def test_a_bad_row_is_rejected_with_its_row_column_and_cause(bring, table, reason):
    assert f"Row 2, {reason}" in bring("references", table + "\n").reasons[0]
    assert not Reference.objects.exists()


def test_numbers_keep_within_their_bounds_and_good_rows_are_kept(bring):
    bounded = factories.study("bounded", "ecg-reliability")
    for key in "xyz":
        factories.case(bounded, key)
    batch = bring("references", "case_id,heart_rate\nx,401\ny,400\nz,-1\n", bounded)
    assert batch.statuses == ["rejected", "created", "rejected"]
    assert "above the maximum of 400" in batch.reasons[0]
    assert "below the minimum of 0" in batch.reasons[1]


def test_rows_that_conflict_are_both_rejected_and_rows_that_add_up_are_joined(bring):
    batch = bring("references", "case_id,heart_rate,rhythm\n007,70,\nb,60,\n007,71,\nb,,regular\n")
    assert batch.statuses == ["rejected", "created"]
    assert batch.reasons[0].startswith("Rows 2, 4, column heart_rate: they are about the same reference but differ")
    assert (current("b").version, current("b").values) == (1, {"heart_rate": 60, "rhythm": "regular"})


def test_an_unused_column_is_reported_with_what_it_may_stand_for(bring):
    batch = bring("references", "case_id,heart_rate,rythm,site\n007,70,regular,North\n")
    assert batch.warnings == [
        "The column “rythm” was not used. Did you mean “rhythm”?",
        "The column “site” was not used.",
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("case_id,rythm\nb,regular\n", "Is “rythm” meant to be “rhythm”"),
        ("case_id,AF,LBB,RBBB\nb,0,1,0\n", "If it is “LBBB”, name it so"),
        ("case_id,rhythm\n", "no rows"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused_whole(bring, table, cause):
    with pytest.raises(Refusal, match=cause):
        bring("references", table)


def test_a_case_is_found_under_the_id_that_it_used_to_have(bring, study):
    remember_keys(study.cases.filter(key="b"))
    study.cases.filter(key="b").update(key="renamed")
    bring("references", "case_id,rhythm\nb,regular\n")
    assert current("renamed").values == {"rhythm": "regular"}


@pytest.mark.parametrize(("cell", "simulated"), [("true", True), ("false", False)])
def test_a_simulated_table_marks_the_study(bring, study, cell, simulated):
    bring("references", f"case_id,rhythm,simulated\nb,regular,{cell}\n")
    study.refresh_from_db()
    assert study.simulated is simulated


def test_changing_a_settled_reference_is_pointed_out(bring):
    bring("reads", "case_id,reader,rhythm\nb,A,regular\nb,B,regular\n")
    batch = bring("references", "case_id,rhythm,source\nb,irregular,adjudicated\n")
    assert "changes the item's consensus reference" in batch.outcomes.get().warnings
    assert (current("b").version, current("b").source) == (2, "imported")
