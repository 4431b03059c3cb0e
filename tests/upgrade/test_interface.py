"""All that a release offered to scripts is still there. Other tests try each route and each table."""

import csv
import io

import pytest
from django.urls import Resolver404, resolve

from ecgreview.celery import app
from evaluations.runs.models import Model
from tests.upgrade import interface
from tests.upgrade.fixtures import releases, stored
from tests.upgrade.study import TEMPLATE

# It held only hints for the order of reading, which the stored queue now gives.
DROPPED_TABLES = {"reads: reads_vacancy"}


@pytest.fixture(params=releases(), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def released(release):
    return stored(release, "interface")


@pytest.mark.parametrize("names", ["management_commands", "settings", "database_tables", "audit_actions"])
def test_no_name_is_gone(released, names):
    assert released[names]
    assert set(released[names]) - set(getattr(interface, names)()) - DROPPED_TABLES == set()


def test_every_address_leads_to_a_view(released):
    def is_known(address):
        try:
            return resolve(address).url_name != "unknown"
        except Resolver404:
            return False

    assert [address for address in released["addresses"] if not is_known(address)] == []
    assert not is_known("/api/v1/nothing/")


def test_the_api_takes_the_same_parameters(released):
    now = interface.api_operations()
    for operation, parameters in released["api_operations"].items():
        assert set(parameters) <= set(now[operation]), operation


def accepts(now, then):
    same_form = now["takes_value"] == then["takes_value"] and now["repeats"] >= then["repeats"]
    same_values = not now["choices"] or (then["choices"] and set(then["choices"]) <= set(now["choices"]))
    return same_form and same_values and now["required"] <= then["required"]


def test_every_command_line_is_still_accepted(released):
    commands = interface.commands()
    for name, then in released["commands"].items():
        now, n_arguments = commands[name], len(then["arguments"])
        assert all(accepts(*pair) for pair in zip(now["arguments"][:n_arguments], then["arguments"], strict=True)), name
        assert [flag for flag, usage in then["flags"].items() if not accepts(now["flags"][flag], usage)] == [], name
        added = [*now["arguments"][n_arguments:], *(now["flags"][flag] for flag in now["flags"].keys() - then["flags"])]
        assert not any(usage["required"] for usage in added), name


def test_the_functions_of_the_manual_take_the_same_arguments(released):
    for name, then in released["functions"].items():
        now = interface.parameters_of(name)
        assert all(new in (old, f"{old}=") for new, old in zip(now[: len(then)], then, strict=True)), name
        assert all(added.endswith("=") for added in now[len(then) :]), name


def test_an_old_message_finds_its_task_and_does_no_harm_when_no_work_is_left(released, transactional_db):
    Model.objects.get_or_create(pk=1, defaults={"name": "idle"})
    assert released["celery_tasks"].items() <= interface.celery_tasks().items()
    for name, types in released["celery_tasks"].items():
        app.tasks[name].apply([interface.EXAMPLE_ARGUMENTS[each] for each in types], throw=True)


def test_the_tables_that_it_exported_are_imported(release, cli, transactional_db, tmp_path):
    tables = stored(release, "visit")["look"]["tables"]
    (tmp_path / "study.yaml").write_text(TEMPLATE)
    cli.run("study", "create", "again", "--template", tmp_path / "study.yaml")
    compared = {
        "cases": ["case_id", "task", "context"],
        "references": ["case_id", "task", "heart_rate", "findings", "report", "key_points"],
        "reads": ["case_id", "task", "reader", "heart_rate", "rhythm", "key_points"],
        "responses": ["case_id", "task", "model", "text", "heart_rate"],
        "grades": ["case_id", "model", "grader", "source", "key_point", "verdict", "holistic"],
    }
    for name, columns in compared.items():
        (tmp_path / f"{name}.csv").write_text(tables[name], encoding="utf-8", newline="")
        cli.run("import", name, "again", tmp_path / f"{name}.csv")
        assert cells(cli.run("export", "again", name).stdout, columns) == cells(tables[name], columns), name


def cells(text, columns):
    return sorted([row[column] for column in columns] for row in csv.DictReader(io.StringIO(text, newline="")))
