"""The lead's Grading page, its settings, and readers' reports as a baseline."""

import pytest
from django.urls import reverse

from annotations.reads.amendment import amend
from annotations.studies.design import definition_of, task_definition_of
from annotations.studies.membership import add_member
from annotations.studies.models import Role, Study
from annotations.studies.pages.editor.task_form import TaskForm
from annotations.studies.templates import parse_template, to_yaml
from evaluations.grading.models import Grade
from evaluations.grading.progress import Tally
from evaluations.grading.reader_reports import enter_reports
from evaluations.grading.sheets import next_sheet
from evaluations.runs.models import Response
from tests import factories
from tests.grading.steps import grade_next, report_item, set_settings
from tests.results.studies import reads, scores
from tests.studies.editing import as_posted


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


def url(route, *more):
    return reverse(f"grading_plan:{route}", args=["small", *more])


def names():
    return sorted(Response.objects.values_list("run__model__name", flat=True))


def test_the_page_counts_what_is_done_and_what_waits(study, cast, lead):
    set_settings(study, double_grade_share=1)
    items = [report_item(study, f"case-{n}", random_order=n) for n in range(4)]
    for item in [*items, factories.item(factories.case(study, "unread"), "report")]:
        factories.response(item, "one", "AF.")
    factories.response(items[0], "mute", "")
    for _ in range(3):
        grade_next(cast.grader, holistic=90)
    grade_next(factories.member(study, "Other Grader", Role.GRADER), holistic=10)
    factories.reference(items[2], "LBBB")

    shown = lead.get(url("page")).context
    assert shown["tally"] == Tally(texts=5, graded=2, finished=0, unreferenced=1, stale=1, graded_once=1, disputed=1)
    assert [(row.run.model.name, row.graded, row.texts, row.silent) for row in shown["runs"]] == [
        ("mute", 0, 0, 1),
        ("one", 2, 5, 0),
    ]
    assert [(row.member.name, row.items) for row in shown["graders"]] == [("Other Grader", 1), ("The Grader", 3)]


def test_the_lead_leaves_a_run_out_and_puts_it_back(study, cast, lead):
    run = factories.response(report_item(study), "one", "AF.").run
    assert "Left out" in lead.post(url("choose"), {f"run-{run.pk}": "0"}, follow=True).text
    assert next_sheet(cast.grader) is None
    lead.post(url("choose"), {f"run-{run.pk}": "7"})
    assert next_sheet(cast.grader) is None
    lead.post(url("choose"), {f"run-{run.pk}": "all"})
    assert next_sheet(cast.grader)


def test_the_lead_releases_an_open_item(study, cast, lead):
    factories.response(report_item(study), "one", "AF.")
    next_sheet(cast.grader)
    assert "Release open item" in lead.get(url("page")).text
    assert "Release open item" not in lead.post(url("release", cast.grader.pk), follow=True).text


def test_grading_settings_are_saved_and_go_into_a_template(lead):
    address = reverse("editor:settings", args=["small"])
    form = as_posted(lead.get(address).context["form"])
    assert list(lead.post(address, form | {"grade_threshold": 101}).context["form"].errors) == ["grade_threshold"]
    lead.post(address, form | {"marks_first": "on", "double_grade_share": 0.2, "grade_threshold": 15})
    saved = parse_template(to_yaml(definition_of(Study.objects.get())).encode(), "study.yaml")
    assert (saved.marks_first, saved.ask_preference, saved.double_grade_share) == (True, False, 0.2)
    lead.post(address, as_posted(lead.get(address).context["form"]) | {"marks_first": []})
    assert Study.objects.values_list("marks_first", "grade_threshold").get() == (False, 15)


def test_error_tags_are_edited_with_the_task_and_only_added_to_once_graded(study, cast, lead):
    item = report_item(study)

    def saved(tags):
        form = TaskForm(None, task_definition_of(study.tasks.get(slug="report")))
        assert form["rubric"].value() == "holistic"
        lead.post(
            reverse("editor:edit_task", args=["small", item.task_id]), as_posted(form) | {"task-error_tags": tags}
        )
        return study.tasks.get(slug="report").rubric.error_tags

    assert saved("Lead reversal\r\n\r\n漏诊") == saved("A; B") == saved("Same\nsame") == ("Lead reversal", "漏诊")
    factories.response(item, "one", "AF.")
    grade_next(cast.grader)
    assert saved("漏诊") == ("Lead reversal", "漏诊")
    assert saved("Lead reversal\n漏诊\nToo long")[-1] == "Too long"


def test_a_report_that_became_the_reference_is_scored_as_favoured(study, cast, lead):
    set_settings(study, reads_per_case=1)
    factories.read(cast.reader, factories.case(study), report="Sinus rhythm. Signed, First Reader")
    assert "Enter 1 report" in lead.get(url("page")).text
    for _ in range(2):
        lead.post(url("enter", cast.reader.pk))
    assert Response.objects.get().values == {"report": "Sinus rhythm. Signed, [name]"}
    grade_next(cast.grader, holistic=95)
    assert scores(study)("holistic", task="report", model="First Reader (reader, favoured)")["value"] == 95


@pytest.mark.postgres
def test_a_report_is_not_favoured_until_its_author_has_a_hand_in_the_reference(study, cast):
    item = report_item(study)
    reads("Lead", [item], [{"report": "AF."}])
    reads("Second Reader", [item], [{"report": "AF."}], blind=False)
    assert (enter_reports(cast.lead, None), enter_reports(cast.other_reader, None)) == (1, 0)
    amend(cast.senior, item, 1, factories.answer("AF", report="AF."), "Simpler.")
    assert names() == ["Lead (reader)"]
    amend(cast.lead, item, 2, factories.answer("AF", "Slow", report="AF."), "It is slow.")
    assert names() == ["Lead (reader, favoured)"]


def test_an_author_grades_their_own_report_only_as_the_sole_grader_and_not_as_blind(study, cast):
    item, author = report_item(study), add_member(study, cast.reader.user, [Role.GRADER], None)
    reads(author.name, [item], [{"report": "AF."}])
    enter_reports(author, None)
    of_model = factories.response(item, "one", "AF.")
    assert grade_next(author).columns == [[of_model.pk]]
    assert next_sheet(author) is None
    study.members.filter(pk=cast.grader.pk).update(is_grader=False)
    grade_next(author)
    assert dict(Grade.objects.values_list("response__run__model__name", "blind")) == {
        "one": True,
        "First Reader (reader)": False,
    }
