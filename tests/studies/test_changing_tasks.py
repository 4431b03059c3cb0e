import pytest

from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.assignment import assign, submit_reads
from annotations.reads.authoring import start_manuscript
from annotations.reads.models import Read, Reference
from annotations.studies.design import task_definition_of
from ecgreview.design.tasks import change_task, remove_task
from evaluations.results.scoring.loading import load_evidence
from evaluations.results.scoring.scores import compute_scores
from evaluations.runs.models import Response, Run, RunTask
from tests import factories
from tests.studies.editing import change, edited, in_field, in_option, in_task, with_field, with_option

pytestmark = pytest.mark.postgres

EXAM = """
name: Exam
tasks:
  - slug: read
    prompt: Choose.
    fields:
      - {slug: step, kind: choice, lettered: true, options: [Discharge, Observe, Catheterise]}
      - {slug: seen, kind: labels, options: [AF, {value: OTHER, alone: true}]}
"""
ALTERING = {
    "present prompt": in_task(prompt="Guess."),
    "Tables know this task": in_task(slug="other"),
    "“Findings” are stored under": lambda task, fields: task["fields"].pop(),
    "“Rhythm” are stored under": in_field("rhythm", slug="regularity"),
    "answered as a labels field": in_field("findings", kind="choice"),
    "answered in bpm": in_field("heart_rate", unit="Hz"),
    "asked without letters": in_field("rhythm", lettered=True),
    "“RBBB” was offered": in_field("findings", options=["AF", "LBBB"]),
    "“AF” was offered": in_option("findings", 0, value="AFib"),
    "Readers chose this as “AF”": in_option("findings", 0, label="Atrial flutter"),
    "cannot be required": with_field(slug="qt", kind="number"),
}
HARMLESS = [
    in_task(name="First look", dimension="Basics", primary_metric="f1"),
    in_task(prompt="Read this\nECG.", rubric="arena"),
    in_field("heart_rate", name="Ventricular rate", measure="rate", maximum=300, required=False),
    in_field("findings", options=["AF", "RBBB", "WPW", "LBBB"], normal="WPW"),
    in_option("findings", 0, label="Atrial fibrillation", synonyms=["AF", "房颤"]),
    in_option("findings", 1, retired=True),
    in_option("rhythm", 1, retired=True),
    with_field(0, slug="qt", kind="number", name="QT", required=False),
    lambda task, fields: task["fields"].reverse(),
]


@pytest.fixture
def task(study):
    return study.tasks.get(slug="read")


@pytest.fixture
def item(study):
    return factories.item(factories.case(study), "read")


def refused(task, edit, cause):
    before = edited(task, in_task())
    with pytest.raises(Refusal, match=cause):
        change(task, edit)
    assert edited(task, in_task()) == before


def accuracy(study, field):
    scores = compute_scores(load_evidence(study))
    return [s.value for s in scores if (s.key.metric, s.key.field, s.key.label) == ("accuracy", field, "")]


def test_whatever_would_alter_the_meaning_of_an_answer_is_refused(task, item):
    factories.reference(item, rhythm="regular")
    for cause, edit in ALTERING.items():
        refused(task, edit, cause)


def test_a_draft_on_a_readers_screen_counts_as_an_answer(task, item, cast):
    assign(cast.reader, item.case_id)
    refused(task, in_field("heart_rate", unit="Hz"), "answered in bpm")
    with pytest.raises(Refusal, match="a reader has it open"):
        remove_task(task, None)


def test_so_does_a_case_that_is_being_written(task, cast):
    start_manuscript(cast.reader, task)
    refused(task, in_field("heart_rate", unit="Hz"), "answered in bpm")


def test_anything_may_change_until_there_is_an_answer(task, item):
    original = task_definition_of(task)
    for edit in ALTERING.values():
        assert task_definition_of(change(task, edit)) != original
        assert task_definition_of(change_task(task, original, None)) == original


def test_harmless_changes_are_saved_and_logged(study, task, item):
    factories.reference(item, rhythm="regular")
    for edit in HARMLESS:
        wanted = edited(task, edit)
        assert task_definition_of(change_task(task, wanted, None)) == wanted
    logged = study.audit_entries.filter(action="task.changed").order_by("pk")
    assert len(logged) == len(HARMLESS)
    assert logged[0].details == {"settings": ["name", "dimension", "primary_metric"]}


def test_letters_and_catch_alls_keep_their_meaning(db):
    study = factories.study(template=EXAM)
    task = study.tasks.get()
    factories.reference(factories.item(factories.case(study), "read"), step="Catheterise")
    refused(task, in_field("step", options=["Observe", "Discharge", "Catheterise"]), "shift the letters")
    refused(task, in_field("step", options=["Wait", "Discharge", "Observe", "Catheterise"]), "shift the letters")
    refused(task, in_option("step", 0, retired=True), "shift the letters")
    refused(task, with_option("seen", "WPW"), "anything not listed")
    assert change(task, with_option("step", "Operate")).field_list[0].options[3].value == "Operate"


def test_a_choice_that_is_some_items_reference_cannot_be_retired(task, item):
    factories.reference(item, rhythm="irregular")
    refused(task, in_option("rhythm", 1, retired=True), "the reference of 1 item,")


def test_no_field_is_left_without_options_or_given_those_of_another(task, item):
    refused(task, with_field(slug="axis", kind="choice"), "nothing to choose")
    refused(task, in_field("rhythm", options=[]), "nothing to choose")
    task.items.update(options=["fast", "slow"])
    refused(task, lambda task, fields: task["fields"].reverse(), "their own options for “Rhythm”")


def test_the_rubric_is_fixed_by_the_first_grade(study, item, cast):
    report = factories.item(item.case, "report")
    factories.reference(report, "Sinus rhythm", report="Sinus rhythm.")
    response = factories.response(report, "m", "Sinus rhythm.")
    change(report.task, lambda task, fields: task["rubric"]["criteria"][0].update(name="Overall"))
    factories.grade(response, cast.grader, "covered", holistic=80)
    refused(report.task, lambda task, fields: task["rubric"]["criteria"][0].update(maximum=200), "graded by this")


def test_a_model_that_names_a_label_added_after_the_reference_is_not_wrong(study, task, item, cast):
    for reader in (cast.reader, cast.other_reader):
        factories.read(reader, item.case, findings=["AF"])
    change(task, with_option("findings", "WPW"))
    assert [read.answer.unknown for read in item.reads.all()] == [{"findings": ["WPW"]}] * 2
    later = factories.item(factories.case(study, "case-2"), "read")
    factories.reference(later, findings=["AF"])
    for each in (factories.item(item.case, "read"), later):
        assert factories.response(each, "m", "findings: AF; WPW").values == {"findings": ["AF", "WPW"]}
    assert accuracy(study, "findings") == [0.5]


def test_a_label_added_while_a_reader_has_the_case_open_is_unknown_in_the_reference(study, task, item, cast):
    study.reads_per_case = 1
    study.save()
    assignment = assign(cast.reader, item.case_id)
    change(task, with_option("findings", "WPW"))
    submit_reads(assignment, {read.item_id: Answer({"findings": ["AF"]}) for read in assignment.reads.all()})
    assert item.references.get().unknown == {"findings": ["WPW"]}


def test_a_model_is_not_wrong_to_leave_out_a_retired_label(study, task, item):
    factories.reference(item, findings=["AF", "LBBB"])
    change(task, in_option("findings", 1, retired=True))
    factories.response(factories.item(item.case, "read"), "m", "findings: AF")
    assert accuracy(study, "findings") == [1]


def test_a_restored_label_is_unknown_only_in_what_was_answered_while_it_was_retired(study, task, item, cast):
    factories.read(cast.reader, item.case)
    before = factories.reference(factories.item(factories.case(study, "before"), "read"), findings=[])
    change(task, in_option("findings", 1, retired=True))
    factories.read(cast.other_reader, item.case)
    change(task, in_option("findings", 1, retired=False))
    unknown = {"findings": ["LBBB"]}
    assert dict(Read.objects.filter(item=item).values_list("reader", "unknown")) == {
        cast.reader.pk: {},
        cast.other_reader.pk: unknown,
    }
    assert dict(Reference.objects.values_list("item", "unknown")) == {before.item_id: {}, item.pk: unknown}


def test_a_model_is_not_wrong_about_a_field_that_it_was_never_asked(study, task, item):
    factories.reference(item, rhythm="regular")
    factories.response(item, "m", "rhythm: regular")
    change(task, with_field(slug="axis", kind="choice", options=["normal", "left"], required=False))
    factories.reference(item, rhythm="regular", axis="left")
    assert Response.objects.get().missing == ["axis"]
    assert accuracy(study, "rhythm") == [1]
    assert 0 not in accuracy(study, "axis")


@pytest.mark.parametrize("state", [Run.State.RUNNING, Run.State.PAUSED])
def test_options_wait_for_a_run_to_finish_which_is_then_outdated(task, item, state):
    run = factories.response(item, "m", "rhythm: regular").run
    Run.objects.update(state=state)
    refused(task, with_option("findings", "WPW"), f"The run of m is still {state}")
    refused(task, in_option("findings", 0, synonyms=["AFib"]), "The run of m")
    change(task, in_task(name="First look"))
    Run.objects.update(state=Run.State.FINISHED)
    assert not RunTask.objects.outdated()
    change(task, with_option("findings", "WPW"))
    assert [each.run for each in RunTask.objects.outdated()] == [run]


def test_a_wider_tolerance_settles_reads_that_now_agree(task, item, cast):
    factories.read(cast.reader, item.case, heart_rate=70.0)
    factories.read(cast.other_reader, item.case, heart_rate=78.0)
    assert not item.references.exists()
    change(task, in_field("heart_rate", tolerance=10))
    assert item.references.get().values["heart_rate"] == 74


def test_removing_a_readers_only_task_does_not_hand_them_all_the_others(task, cast):
    cast.reader.shares.create(task=task)
    with pytest.raises(Refusal, match="the only task that First Reader reads"):
        remove_task(task, None)


def test_an_unanswered_task_is_removed_with_its_items(study, task, item):
    remove_task(task, None)
    assert [each.task.slug for each in item.case.items.all()] == ["report"]
    assert study.tasks.get().slug == "report"
