from collections import Counter

import pytest

from annotations.cases.models import Item
from annotations.studies.templates import load_template, parse_template
from ecgreview.imports.benchmarks.tasks import _LIBRARY, definition
from evaluations.runs.prompts import Setup, first_question, images_of
from tests import factories
from tests.imports.benchmarks.miniatures import reasons, write_picture, write_table
from tests.imports.importing import run_import


def test_ecgbench_has_nine_subsets_in_two_domains():
    tasks = load_template("ecgbench").tasks

    assert Counter(task.dimension for task in tasks) == {"In-domain": 4, "Out-of-domain": 5}
    assert Counter(task.metric for task in tasks) == {"f1": 3, "accuracy": 4, "report_score": 1, "arena_score": 1}


def test_no_task_is_defined_twice_and_each_is_valid_with_its_options():
    tasks = [*load_template("ecgbench").tasks, *parse_template(_LIBRARY.read_bytes(), "library").tasks]

    assert len({task.slug for task in tasks}) == len({task.benchmark for task in tasks}) == len(tasks)
    for task in tasks:
        type(task).model_validate(definition(task.benchmark).model_dump())


@pytest.mark.django_db
def test_a_table_of_cases_fills_all_thirteen_myocardbench_tasks(tmp_path):
    study = factories.study("myo", "myocardbench")
    write_picture(tmp_path / "scan.png")
    extras = {
        "ecg-reading": ["scan.png", ""],
        "coronary-cta": ["scan.png", ""],
        "ethics": ["", "Tell her; Say nothing"],
    }
    rows = [[f"case-{t.slug}", t.slug, "Chest pain.", *extras.get(t.slug, ["", ""])] for t in study.tasks.all()]
    write_table(tmp_path / "cases.csv", "case_id,task,context,file,options", rows)

    assert reasons(run_import(study, "cases", tmp_path)) == []

    assert list(Counter(task.dimension for task in study.tasks.all()).values()) == [7, 4, 2]
    items = {item.task.slug: item for item in Item.objects.all()}
    assert len(items) == Item.objects.count() == 13
    assert {slug for slug, item in items.items() if images_of(item, Setup())} == {"ecg-reading", "coronary-cta"}
    assert "A. Tell her | B. Say nothing" in first_question(items["ethics"], "Which?", Setup())
