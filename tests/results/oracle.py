"""A pytest plugin that fails any test in which the product changes an input of results without raising a revision.

SQLite's triggers note each change to the columns below, and each rise, under the request, command or step that made
it. Rows that a test writes itself raise every study's revision, on either database.
"""

import re
import secrets
import sys
import threading
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from sqlite3 import OperationalError

import pytest
from django.apps import apps
from django.db import connection
from django.db.backends.signals import connection_created

_ROOT = Path(__file__).parents[2]
_PRODUCT = tuple(f"{_ROOT / package}/" for package in ("annotations", "ecgreview", "evaluations"))
_WRITE = re.compile(r'(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "?(\w+)')

_TASKS = "SELECT id FROM studies_task WHERE id IN (SELECT task_id FROM cases_item {})"
_OF_ITEM = _TASKS.format("WHERE id = ROW.item_id")
_COUNTS = " AND NOT (SELECT trial FROM runs_run WHERE id = ROW.run_id)"
_OF_RUN = _TASKS.format("") + " AND id IN (SELECT task_id FROM runs_runtask WHERE run_id = ROW.{})"
_OF_GRADE = "SELECT task_id FROM studies_field WHERE id = {}"
_OF_STUDY = "SELECT id FROM studies_task WHERE study_id = ROW.study_id"
_ADDED, _EDITED = ("INSERT", "DELETE", "UPDATE"), ("UPDATE",)

# A model, the revision that must rise, its columns, the statements that matter, and the tasks that a row concerns.
# Studies, tasks and fields are not here, because their settings are part of the cache's keys.
INPUTS = [
    ("cases.Case", "shared", "key patient metadata exclusion split lot", _ADDED, _OF_STUDY),
    ("cases.Item", "shared", "case_id task_id key options accepted", _ADDED, "SELECT ROW.task_id"),
    ("studies.Member", "shared", "name", _EDITED, _OF_STUDY),
    ("runs.Model", "shared", "name kind", _EDITED,
     "SELECT t.id FROM studies_task t JOIN runs_run r ON r.study_id = t.study_id WHERE model_id = ROW.id"),
    ("reads.Read", "answers", "state reader_id blind values unknown", _ADDED,
     _OF_ITEM + " AND ROW.state = 'submitted'"),
    ("reads.Reference", "answers", "is_current source values unknown", _ADDED, _OF_ITEM),
    ("runs.Run", "answers", "model_id condition trial", _EDITED, _OF_RUN.format("id")),
    ("runs.RunTask", "answers", "chosen_at", _ADDED, _TASKS.format("WHERE task_id = ROW.task_id") + _COUNTS),
    ("runs.Response", "answers", "run_id item_id repeat status values probabilities missing images", _ADDED,
     _OF_ITEM + _COUNTS),
    ("grading.Quota", "answers", "repeats", _ADDED, _OF_RUN.format("run_id")),
    ("grading.Judge", "grades", "name chosen_at", _ADDED,
     _TASKS.format("JOIN studies_field USING (task_id) WHERE kind = 'text'") + " AND study_id = ROW.study_id"),
    ("grading.Grade", "grades", "superseded", _ADDED, _OF_GRADE.format("ROW.field_id")),
    # A grade is read once, so an edit to what it says must have its whole task read again.
    ("grading.Grade", "answers", "response_id grader_id source sheet_id blind marks harm severity tags rank", _EDITED,
     _OF_GRADE.format("ROW.field_id")),
    ("grading.Verdict", "grades", "value", _ADDED,
     _OF_GRADE.format("(SELECT field_id FROM grading_grade WHERE id = ROW.grade_id)")),
    ("reads.ListedPoint", "answers", "position category", _ADDED,
     _TASKS.format("WHERE id = (SELECT item_id FROM reads_reference WHERE id = ROW.reference_id)")),
]  # fmt: skip
_MISSED = """
    SELECT DISTINCT step, what FROM changed WHERE task IN (SELECT id FROM studies_task) AND NOT EXISTS (
        SELECT 1 FROM raised WHERE raised.step = changed.step AND raised.task = changed.task
        AND (raised.part IN (changed.part, 'shared', 'reset') OR raised.part = 'answers' AND changed.part = 'grades')
    )"""
# What steps are built from. Their callers raise the revision, so a test that calls one counts as writing the rows.
PARTS_OF_STEPS = {"erase", "ResponseWriter.add", "set_reference", "store_grades"}


class Oracle:
    """A wrapper of the connection's statements."""

    def __init__(self):
        self.step, self._frame, self._numbers = None, None, count(1)
        self._is_testing = False

    def __call__(self, execute, sql, params, many, context):
        if write := _WRITE.match(sql):
            self.find_step()
            if self.step is None and write[1] in _tables():
                raise_every_study()
        return execute(sql, params, many, context)

    def find_step(self):
        frame, outermost = sys._getframe(), None
        while frame := frame.f_back:
            outermost = frame if frame.f_code.co_filename.startswith(_PRODUCT) else outermost
        name = outermost and outermost.f_code.co_qualname
        if outermost is not self._frame and name != "gathered":  # As a decorator, it reports after its step returns.
            self.step = f"{name} (step {next(self._numbers)})" if name and name not in PARTS_OF_STEPS else None
            self._frame = outermost

    def watch(self, connection, **_):
        """Make the triggers as the tests' connection opens. In a transaction, they would slow down every rollback."""
        is_of_tests = threading.current_thread() is threading.main_thread() and not self._is_testing
        if connection.vendor == "sqlite" and is_of_tests:
            connection.connection.create_function("step", 0, lambda: self.step)
            for statement in _triggers():
                connection.connection.execute(statement)

    @contextmanager
    def testing(self):
        connection.ensure_connection()
        if connection.vendor == "sqlite":
            connection.connection.execute("DELETE FROM changed")  # Fails if the connection is not watched.
        self._is_testing = True
        try:
            with connection.execute_wrapper(self):
                yield
        finally:
            self.step, self._frame, self._is_testing = None, None, False

    def missed(self):
        """What was changed without a rise since this was last asked, each with its step."""
        found = []
        with suppress(OperationalError):  # The test has closed the connection, and its notes with it.
            if database := connection.connection:
                found = database.execute(_MISSED).fetchall()
                database.execute("DELETE FROM changed")
        return found


_ORACLE = Oracle()


@cache
def _tables():
    return {apps.get_model(label)._meta.db_table for label, *_ in INPUTS}


@cache
def _triggers():
    statements = [
        "CREATE TEMP TABLE IF NOT EXISTS changed (step, what, part, task)",
        "CREATE TEMP TABLE IF NOT EXISTS raised (step, part, task)",
    ]
    for part in ("grades", "answers", "shared", "reset"):
        for event, before in (("INSERT", 0), ("UPDATE", f"OLD.{part}")):
            statements.append(
                f"CREATE TEMP TRIGGER IF NOT EXISTS on_{event}_{part} AFTER {event} ON results_taskrevision "
                f"WHEN NEW.{part} != {before} BEGIN INSERT INTO raised VALUES (step(), '{part}', NEW.task_id); END"
            )
    for n, (label, part, columns, events, tasks) in enumerate(INPUTS):
        table = apps.get_model(label)._meta.db_table
        differs = " OR ".join(f'OLD."{column}" IS NOT NEW."{column}"' for column in columns.split())
        for event in events:
            notes = "".join(
                f"INSERT INTO changed SELECT step(), '{event} {label}', '{part}', * FROM ({tasks.replace('ROW', row)});"
                for row in {"INSERT": ["NEW"], "DELETE": ["OLD"], "UPDATE": ["OLD", "NEW"]}[event]
            )
            statements.append(
                f"CREATE TEMP TRIGGER IF NOT EXISTS on_{event}_{n} AFTER {event} ON {table}"
                f" WHEN step() IS NOT NULL AND ({differs if event == 'UPDATE' else 1}) BEGIN {notes} END"
            )
    return statements


def raise_every_study():
    """Past Django, so that no count of queries sees it."""
    connection.create_cursor().execute(
        "INSERT INTO results_taskrevision (task_id, grades, answers, shared, reset) "
        "SELECT id, 0, 0, %s, 0 FROM studies_task WHERE true "
        "ON CONFLICT (task_id) DO UPDATE SET shared = excluded.shared",
        [secrets.randbits(62)],
    )


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        connection.close()
    connection_created.connect(_ORACLE.watch)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not ({"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db")):
        return (yield)
    item.oracle = _ORACLE
    with _ORACLE.testing():
        result = yield
    if connection.vendor == "sqlite":
        assert not (missed := _ORACLE.missed()), f"No revision rose, so call `items_changed`: {missed}"
    return result
