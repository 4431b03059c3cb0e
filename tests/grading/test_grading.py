import pytest
from django.urls import reverse

from annotations.reads.answers import Point
from annotations.studies.membership import add_member
from annotations.studies.models import Role
from evaluations.grading.anonymity import anonymous
from evaluations.grading.models import Grade
from evaluations.grading.sheets import next_sheet, skip_sheet
from tests import factories


@pytest.fixture
def item(study):
    item = factories.item(factories.case(study), "report")
    factories.reference(item, "AF", Point(field="report", text="STEMI", negative=True), report="Fast AF.")
    return item


def url_of(sheet):
    return reverse("grading:grade", args=["small", sheet.pk])


def marks(letter, first, holistic):
    return {"revision": 0, f"{letter}-point0": first, f"{letter}-point1": "missed", f"{letter}-mark0": holistic}


def test_each_grade_goes_to_the_response_that_was_shown_in_its_column(item, cast, client_of):
    right, wrong = factories.response(item, "one", "Fibrillating."), factories.response(item, "two", "Sinus.")
    client, url = client_of(cast.grader), url_of(next_sheet(cast.grader))
    page = client.get(url).text
    good, bad = "AB" if page.index("Fibrillating.") < page.index("Sinus.") else "BA"
    client.post(url, marks(good, "covered", 90) | marks(bad, "contradicted", 10) | {f"{bad}-harm": "on"})

    def graded(response):
        grade = response.grades.get()
        return grade.verdicts.get(key_point__text="AF").value, grade.marks, grade.harm, grade.blind

    assert graded(right) == ("covered", {"holistic": 90}, False, True)
    assert graded(wrong) == ("contradicted", {"holistic": 10}, True, True)
    assert next_sheet(cast.grader) is None


def test_the_order_of_columns_says_nothing_about_the_models(study, cast):
    for n in range(25):
        item = factories.item(factories.case(study, f"case-{n}"), "report")
        factories.reference(item, "AF")
        factories.response(item, "one", "First."), factories.response(item, "two", "Second.")
    in_id_order = set()
    for _ in range(25):
        sheet = next_sheet(cast.grader)
        in_id_order.add(sheet.columns == sorted(sheet.columns))
        skip_sheet(sheet)
    assert in_id_order == {True, False}


@pytest.mark.parametrize("fault", [{"A-point0": ""}, {"A-mark0": ""}, {"A-mark0": 101}])
def test_an_incomplete_grade_is_not_stored(item, cast, client_of, fault):
    factories.response(item, "one", "AF.")
    page = client_of(cast.grader).post(url_of(next_sheet(cast.grader)), marks("A", "covered", 90) | fault)
    assert "errorlist" in page.text
    assert not Grade.objects.exists()


def test_identical_texts_are_graded_once_and_non_answers_not_at_all(item, cast, client_of):
    for model, text in {
        "one": "AF.",
        "two": "AF.",
        "mute": "",
        "shy": "I'm sorry, but I can't help with that.",
    }.items():
        factories.response(item, model, text)
    client_of(cast.grader).post(url_of(next_sheet(cast.grader)), marks("A", "covered", 90))
    assert sorted(Grade.objects.values_list("response__run__model__name", flat=True)) == ["one", "two"]


def test_an_item_waits_for_its_reference(study, cast):
    factories.response(factories.item(factories.case(study), "report"), "one", "AF.")
    assert next_sheet(cast.grader) is None


def test_a_later_model_is_graded_without_redoing_the_others(item, cast):
    factories.grade(factories.response(item, "one", "AF."), cast.grader, "covered", "missed", holistic=90)
    later = factories.response(item, "two", "Flutter.")
    assert next_sheet(cast.grader).columns == [[later.pk]]


def test_a_new_key_point_queues_the_response_again_and_the_old_grade_is_kept(item, cast, client_of):
    old = factories.grade(factories.response(item, "one", "AF."), cast.grader, "covered", "missed", holistic=90)
    factories.reference(item, "AF", "Fast", report="Fast AF.")
    assert not Grade.objects.complete().exists()
    client_of(cast.grader).post(url_of(next_sheet(cast.grader)), marks("A", "covered", 70))
    old.refresh_from_db()
    assert (old.superseded, Grade.objects.complete().get().marks) == (True, {"holistic": 70})


def test_two_graders_do_not_get_one_item(item, study, cast):
    factories.response(item, "one", "AF.")
    assert next_sheet(cast.grader)
    assert next_sheet(factories.member(study, "Other Grader", Role.GRADER)) is None


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("I am GPT-4o, made by OpenAI.", "I am [model], made by [model]."),
        ("As Claude 3.5 Sonnet I see 2:1 block.", "As [model] I see 2:1 block."),
        ("我是通义千问。", "我是[model]。"),
        ("PULSE finds the pulse irregular.", "[model] finds the pulse irregular."),
        ("Mitral stenosis with claudication.", "Mitral stenosis with claudication."),
    ],
)
def test_a_model_naming_itself_is_masked(item, study, said, shown):
    factories.response(item, "PULSE", said)
    assert anonymous([said], study) == [shown]


def test_a_grader_who_has_yet_to_read_the_case_is_warned_and_then_marked(item, study, cast, client_of):
    factories.response(item, "one", "AF.")
    both = add_member(study, cast.grader.user, [Role.READER], None)
    client, url = client_of(both), url_of(next_sheet(both))
    warning = client.get(url).text
    assert "This ends your blindness" in warning
    assert "Fast AF." not in warning
    assert not both.exposures.exists()

    assert "Fast AF." in client.post(url, follow=True).text
    factories.read(both, item.case)
    assert [read.blind for read in both.reads.all()] == [False]


def test_grades_made_after_seeing_the_models_named_are_not_blind(item, study, cast, client_of):
    factories.response(item, "one", "AF.")
    both = add_member(study, cast.lead.user, [Role.GRADER], None)
    client, answers = client_of(both), reverse("casebook:answers", args=["small", item.case_id])
    assert "This ends your blindness" in client.get(answers).text
    client.post(answers)
    client.post(url_of(next_sheet(both)), marks("A", "covered", 90))
    assert Grade.objects.get().blind is False
