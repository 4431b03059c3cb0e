"""Runs and judgings on development cases, which must leave the test results as they are."""

import pytest
from django.db import transaction
from django.urls import reverse

from annotations.cases.changes import tasks_changed
from annotations.errors import Refusal
from annotations.studies.design import find_tasks
from evaluations.grading import progress
from evaluations.grading.judge.models import Hearing, Judge
from evaluations.grading.judge.plans import JudgePlan
from evaluations.grading.judge.starting import start_judging, start_trial
from evaluations.grading.sample import draw_sample, sampled_items
from evaluations.grading.sheets import next_sheet
from evaluations.llm.messages import Reply
from evaluations.results.exports.scores import SCORE_TABLES
from evaluations.results.scoring.scope import Scope as ResultScope
from evaluations.results.scoring.scope import Splits
from evaluations.runs.allowances import allow
from evaluations.runs.calls import prepare
from evaluations.runs.lifecycle import finish_if_done, pick_run
from evaluations.runs.models import Model, Response
from evaluations.runs.outcomes import store_reply
from evaluations.runs.plans import ItemsToAsk, Plan
from evaluations.runs.starting import extend_run, launch
from tests import factories
from tests.api.calling import Caller
from tests.grading.judge.conftest import judge  # noqa: F401
from tests.grading.judge.judging import verdicts_on
from tests.grading.steps import grade_next
from tests.results.studies import one


@pytest.fixture
def split(study):
    for n, kind in enumerate(["train", "validation", "test", "test", "test"]):
        case = factories.case(study, f"case-{n}", split=kind, context="Palpitations.")
        factories.reference(factories.item(case, "read"), rhythm="regular")
        factories.reference(factories.item(case, "report"), "Sinus rhythm", report="Sinus rhythm.")
    return study


def named(study, name):
    model, _ = Model.objects.get_or_create(name=name, provider="openai", model_id=f"{name}-id")
    allow(study, model, None)
    return model


@transaction.atomic
def answered(run, reply):
    for attempt in prepare(list(run.calls.order_by("pk"))):
        assert not attempt.error
        attempt.reply = Reply(reply(attempt.request.turns[0].text))
        store_reply(attempt)
    finish_if_done(run)
    return run


def ran(study, task, text, *, development=False):
    scope = ItemsToAsk(study, find_tasks(study, [task]), development=development)
    return answered(*launch([Plan(scope, named(study, "m"), 0)], None), lambda prompt: text)


def judged(study, name, *, development=False, **changes):
    plan = JudgePlan(study, named(study, name), find_tasks(study, ["report"]), development=development)
    return answered(start_judging(plan, None), lambda prompt: verdicts_on(prompt, **changes))


def table(study, name, split=Splits.TEST):
    return list(SCORE_TABLES[name](study, ResultScope(split=split))[1])


def accuracy(study, split):
    row = one(table(study, "scores", split), metric="accuracy", field="rhythm")
    return row["value"], row["n_cases"]


def test_a_later_development_run_changes_no_test_result(split):
    ran(split, "read", '{"rhythm": "regular"}')
    before = table(split, "scores")
    pick_run(ran(split, "read", '{"rhythm": "irregular"}', development=True), None)
    assert table(split, "scores") == before


def test_each_split_is_scored_on_its_own_latest_run(split):
    ran(split, "read", '{"rhythm": "regular"}', development=True)
    ran(split, "read", '{"rhythm": "irregular"}', development=True)
    ran(split, "read", '{"rhythm": "regular"}')
    assert [accuracy(split, each) for each in Splits] == [(1, 3), (0, 2), (pytest.approx(0.6), 5)]


def test_a_development_reply_stays_out_when_its_case_becomes_a_test_case(split):
    ran(split, "read", '{"rhythm": "regular"}', development=True)
    split.cases.update(split="")
    tasks_changed(split)
    assert not Response.objects.counting(split).exists()


def test_extending_a_development_run_asks_only_development_cases(split):
    run = ran(split, "read", "{}", development=True)
    factories.case(split, "new", split="train")
    assert extend_run(run, None) == 1


def test_a_study_that_is_not_split_has_nothing_to_develop_on(study):
    factories.case(study)
    with pytest.raises(Refusal, match="no development cases"):
        ran(study, "read", "", development=True)


def test_the_command_resumes_the_run_of_the_kind_that_is_named(cli, split):
    cli.run("run", "small", "--model", "majority-baseline", "--development")
    assert set(Response.objects.values_list("item__case__split", flat=True)) == {"train", "validation"}
    assert "no run" in cli.run("run", "small", "--model", "majority-baseline", "--resume", status=1).stderr
    cli.run("run", "small", "--model", "majority-baseline", "--resume", "--development")


def test_the_launch_page_starts_a_development_run(split, cast, client_of):
    query = {"models": named(split, "m").pk, "tasks": split.tasks.first().pk, "repeats": 1, "conditions": "clean"}
    client_of(cast.lead).post(reverse("runs:launch", args=["small"], query=query | {"development": "on"}))
    assert list(split.runs.values_list("development", flat=True)) == [True]


def test_the_api_starts_a_development_run(split, cast):
    named(split, "m")
    run = Caller(cast.lead).send("runs/", 201, model="m", tasks=["read"], development=True)
    assert (run["development"], run["responses"]["pending"]) == (True, 2)


def test_a_judge_that_is_tried_on_development_cases_leaves_the_test_judge(split):
    ran(split, "report", "Sinus rhythm.")
    ran(split, "report", "Sinus rhythm.", development=True)
    judged(split, "first")
    before = table(split, "scores")
    judged(split, "second", development=True, marks={"holistic": 10})
    assert (table(split, "scores"), Judge.objects.in_order(split).first().name) == (before, "first")
    tuned = one(table(split, "scores", Splits.DEVELOPMENT), metric="holistic", field="report", source="judge")
    assert (tuned["value"], tuned["n_cases"]) == (10, 2)


def test_a_judges_development_trial_takes_a_development_case(split):
    ran(split, "report", "Sinus rhythm.")
    ran(split, "report", "Sinus rhythm.", development=True)
    start_trial(JudgePlan(split, named(split, "j"), find_tasks(split, ["report"]), development=True), None)
    assert Hearing.objects.get().response.run.development


def test_people_grade_a_development_run_only_when_asked(split, cast, client_of):
    run = ran(split, "report", "Sinus rhythm.", development=True)
    assert next_sheet(cast.grader) is None
    client_of(cast.lead).post(reverse("plan:grade", args=["small", run.pk]))
    assert next_sheet(cast.grader).item.case.split in ("train", "validation")
    assert progress.tally(split).texts == 0


def test_the_judge_is_checked_on_development_cases_beside_a_sample(split, cast, client_of):
    draw_sample(split, 5, None)
    run = ran(split, "report", "Sinus rhythm.", development=True)
    client_of(cast.lead).post(reverse("plan:grade", args=["small", run.pk]))
    for _ in range(2):
        grade_next(cast.grader)
    judged(split, "j", development=True)
    checks = table(split, "judge-agreement", Splits.DEVELOPMENT)
    assert {(row["judge"], row["n_responses"]) for row in checks if row["side"] == "judge"} == {("j", 2)}
    assert (table(split, "judge-agreement"), sampled_items(split).count()) == ([], 3)


def test_imported_grades_find_the_development_run(cli, split, tmp_path):
    tuned = ran(split, "report", "Sinus rhythm.", development=True)
    tested = ran(split, "report", "Sinus rhythm.")
    rows = [f"case-{n},m,Dr A,Sinus rhythm,covered,80" for n in (0, 2)]
    (path := tmp_path / "grades.csv").write_text("\n".join(["case_id,model,grader,key_point,verdict,holistic", *rows]))
    cli.run("import", "grades", "small", path, "--task", "report")
    assert [run.responses.filter(grades__isnull=False).count() for run in (tuned, tested)] == [1, 1]


def test_the_tables_of_responses_keep_the_splits_apart(cli, split):
    ran(split, "report", "Tuned.", development=True)
    ran(split, "report", "Tested.")
    assert "Tuned." not in cli.run("export", "small", "responses").stdout
    exported = cli.run("export", "small", "responses", "--split", "development").stdout
    assert ("Tuned." in exported, "Tested." in exported) == (True, False)


def test_the_plan_page_sets_a_share_of_patients_aside(study, cast, client_of):
    for n in range(10):
        factories.case(study, f"case-{n}")
    client_of(cast.lead).post(reverse("plan:development", args=["small"]), {"percent": "30"})
    assert study.cases.filter(split="validation").count() == 3


def test_the_command_judges_development_cases_without_becoming_the_test_judge(cli, split, judge):  # noqa: F811
    ran(split, "report", "Sinus rhythm.")
    ran(split, "report", "Sinus rhythm.", development=True)
    cli.run("judge", "small", "--model", judge.name, "--development")
    graded = Response.objects.filter(grades__isnull=False)
    assert list(graded.values_list("run__development", flat=True)) == [True, True]
    assert "judge" not in {row["source"] for row in cli.table("small", "scores")}
