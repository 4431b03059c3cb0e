import pytest
from django.urls import reverse
from django.utils.datastructures import MultiValueDict

from annotations.studies.design import build_task, task_definition_of
from annotations.studies.models import Study
from annotations.studies.pages.editor.task_form import TaskForm
from annotations.studies.templates import built_in_templates
from ecgreview.imports.benchmarks.tasks import _definitions, definition
from evaluations.runs.prompts import Setup, first_question
from tests import factories
from tests.studies.editing import as_posted

RATE, RHYTHM, FINDINGS = (f"task-fields{n}" for n in range(3))


@pytest.fixture
def lead(study, client_of):
    return client_of(factories.member(study, "Lead", "lead"))


def url(name, *arguments):
    return reverse(f"editor:{name}", args=["small", *arguments])


def opened(task):
    return as_posted(TaskForm(None, task_definition_of(task)))


def faults(posted):
    form = TaskForm(MultiValueDict({k: v if isinstance(v, list) else [str(v)] for k, v in posted.items()}))
    return form.definition() or {at.removeprefix("id_"): reason for at, _, reason in form.faults()}


def test_the_editor_gives_back_every_built_in_task_as_it_was():
    tasks = [task for template in built_in_templates().values() for task in template.tasks]
    for task in [*tasks, *map(definition, _definitions())]:
        stored = task_definition_of(build_task(Study(), task))
        assert faults(as_posted(TaskForm(None, stored))) == stored


@pytest.mark.parametrize(
    ("typed", "at", "cause"),
    [
        ({"task-prompt": " "}, "task-prompt", "required"),
        ({"task-name": "", "task-slug": ""}, "task-name", "required"),
        ({"task-name": "心电图", "task-slug": ""}, "task-slug", "Latin letters"),
        ({"task-primary_metric": "composite"}, "task-primary_metric", "must be one of accuracy"),
        ({"task-fields": []}, "", "at least one of the fields"),
        ({f"{RATE}-slug": "rhythm"}, "", "'rhythm' is listed twice"),
        ({f"{RATE}-slug": "model"}, f"{RATE}-slug", "table column"),
        ({f"{RATE}-tolerance": "-1"}, f"{RATE}-tolerance", "greater than or equal to 0"),
        ({f"{RATE}-tolerance": "nan"}, f"{RATE}-tolerance", "Enter a number"),
        ({f"{RATE}-minimum": "9", f"{RATE}-maximum": "1"}, f"{RATE}-maximum", "below the minimum"),
        ({f"{RATE}-measure": "qt"}, f"{RATE}-measure", "in ms"),
        ({f"{RHYTHM}-options1-value": ""}, f"{RHYTHM}-options1-value", "required"),
        ({f"{RHYTHM}-normal": "regular", f"{RHYTHM}-options0-retired": "on"}, f"{RHYTHM}-normal", "option in use"),
        ({f"{FINDINGS}-options1-synonyms": "block； af"}, "", "'af' would mean both"),
        ({"task-rubric": "own", "task-metric": "score"}, "task-metric", "its own use"),
        ({"task-rubric": "own", "task-criteria0-anchors": "good"}, "task-criteria0-anchors", "mark and a colon"),
        ({"task-rubric": "own", "task-criteria0-maximum": "5"}, "task-criteria0-anchors", "between 0 and 5"),
    ],
)
def test_a_fault_is_shown_once_at_its_input(study, typed, at, cause):
    found = faults(opened(study.tasks.get(slug="read")) | typed)
    assert list(found) == [at]
    assert cause in found[at]


def test_the_page_has_every_input_so_that_saving_drops_no_setting(study, lead):
    task = study.tasks.get(slug="read")
    page = lead.get(url("edit_task", task.pk)).text
    assert [name for name in opened(task) if f'name="{name}"' not in page] == []


def test_a_templates_task_is_added_to_every_case(study, lead):
    case = factories.case(study)
    posted = as_posted(lead.get(url("add_task"), {"from": "ecg-report/diagnoses"}).context["form"])
    assert lead.post(url("add_task"), posted | {"every_case": "on"}).status_code == 302
    assert len(factories.item(case, "diagnoses").task.field_list[0].options) == 31
    assert "already has a task “diagnoses”" in lead.post(url("add_task"), posted).text


def test_a_copy_gets_its_own_name_and_its_cases_later(study, lead):
    case = factories.case(study)
    lead.post(url("add_task"), as_posted(lead.get(url("add_task"), {"from": "report"}).context["form"]))
    assert "Add to the 1 without it" in lead.get(url("tasks")).text
    lead.post(url("extend_task", study.tasks.get(slug="report_copy").pk))
    assert factories.item(case, "report_copy").task.prompt == "Report this ECG."


def test_the_preview_saves_nothing_and_is_what_the_model_is_then_sent(study, lead):
    Study.objects.update(shown_metadata=["age"])
    case, task = factories.case(study, context="Palpitations.", metadata={"age": 61}), study.tasks.get(slug="read")
    posted = opened(task) | {"task-prompt": "Look closely.", f"{FINDINGS}-options2-retired": "on"}
    previewed = lead.post(url("preview_task", task.pk), posted).context["preview"]
    assert study.tasks.get(slug="read").prompt == "Read this ECG."
    assert previewed.question.startswith("Age: 61\n\nPalpitations.\n\nLook closely.")
    assert "LBBB" in str(previewed.form)
    assert "RBBB" not in str(previewed.form)
    lead.post(url("edit_task", task.pk), posted)
    item = factories.item(case, "read")
    assert previewed.question == first_question(item, item.task.prompt, Setup(shown_metadata=["age"]))


def test_a_refusal_is_shown_at_its_input_and_keeps_what_was_typed(study, lead):
    item = factories.item(factories.case(study), "read")
    factories.reference(item, rhythm="regular")
    posted = opened(item.task) | {f"{RATE}-unit": "Hz", "task-dimension": "Basics"}
    page = lead.post(url("edit_task", item.task_id), posted)
    assert [at for at, *_ in page.context["form"].faults()] == [f"id_{RATE}-unit"]
    assert 'value="Basics"' in page.text


def test_two_leads_do_not_undo_each_other(study, lead):
    task = study.tasks.get(slug="report")
    posted = opened(task)
    for _ in range(2):  # A double click is no conflict.
        assert lead.post(url("edit_task", task.pk), posted | {"task-name": "First"}).status_code == 302
    assert "Someone else changed" in lead.post(url("edit_task", task.pk), posted | {"task-dimension": "Second"}).text
    assert study.tasks.values_list("name", "dimension").get(pk=task.pk) == ("First", "")


def test_the_list_takes_as_many_queries_for_thirteen_tasks_as_for_two(client_of, db, django_assert_max_num_queries):
    lead = client_of(factories.member(factories.study(template="myocardbench"), "Lead", "lead"))
    with django_assert_max_num_queries(8):
        assert "CardioEthics" in lead.get(url("tasks")).text
