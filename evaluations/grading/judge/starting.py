"""Starting, trying, resuming and cancelling a judge."""

import random
from collections.abc import Sequence

from django.db import transaction

from annotations.accounts.models import User
from annotations.cases.changes import gathered
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.work import sql
from evaluations.grading.grades import assessment_of
from evaluations.grading.judge import prompt
from evaluations.grading.judge.handler import store_judgement
from evaluations.grading.judge.judges import appoint, set_aside
from evaluations.grading.judge.models import Hearing, Judge
from evaluations.grading.judge.plans import JudgePlan, Lacking
from evaluations.grading.models import Grade
from evaluations.runs.allowances import require_allowed
from evaluations.runs.lifecycle import cancel_run, resume_run, set_spending_cap
from evaluations.runs.models import Call, Run

_BATCH = 2000


def start_judging(plan: JudgePlan, actor: User | None) -> Run | None:
    """Make this judge the one that counts, and queue a call for each text that it lacks. None if no call is needed."""
    plan.check()
    require_allowed(plan.study, plan.model)
    earlier = _latest_run(plan.judge, plan)
    _require_ended(earlier)
    # Planning takes a while, and on SQLite a transaction keeps everyone else from writing.
    sent = plan.sent
    with gathered():
        Study.objects.select_for_update(no_key=True).get(pk=plan.study.pk)
        judge = appoint(plan.study, plan.model, actor, development=plan.development, constrained=plan.constrained)
        if _latest_run(judge, plan) != earlier:
            raise Refusal(f"{judge} has just been started by someone else, or by a second click.")
        _require_ended(_latest_run(judge, plan))
        _copy_to_twins(judge, [each for each in plan.lacking if each.twin], actor)
        if not sent:
            return None
        run = _queue(plan, sent, actor, trial=False)
        judge.runs.add(run)
        return run


def start_trial(plan: JudgePlan, actor: User | None) -> Run:
    """A call about one text, drawn at random, that gives no grade. `jobs.make_trial` asks it."""
    plan.check()
    require_allowed(plan.study, plan.model)
    if not plan.sent:
        raise Refusal(f"{plan.model} has nothing left to judge.")
    return _queue(plan, [random.choice(plan.sent)], actor, trial=True)


@transaction.atomic
def resume_judging(run: Run, actor: User | None, spending_cap: float | None) -> None:
    """Go on under this cap, and ask again about the texts that were given up."""
    Study.objects.select_for_update(no_key=True).get(pk=run.study_id)
    if is_overtaken(run):
        raise Refusal("This judge has been started again since. To ask what it still lacks, start it once more.")
    if spending_cap != run.spending_cap:
        set_spending_cap(run, spending_cap, actor)
    resume_run(run, actor)


@gathered()
def cancel_judging(run: Run, actor: User | None) -> None:
    """A judge that has never finished a judging gives way to the one that it displaced. Its grades are kept."""
    cancel_run(run, actor)
    judge = run.judges.get()
    if not (run.development or judge.runs.filter(development=False).exclude(state=Run.State.CANCELLED).exists()):
        set_aside(judge)


def is_overtaken(run: Run) -> bool:
    """Whether a later run of its judge has been given what this one left."""
    return Run.objects.filter(judges__runs=run, pk__gt=run.pk, development=run.development).exists()


def _latest_run(judge: Judge | None, plan: JudgePlan) -> Run | None:
    return judge.runs.filter(development=plan.development).order_by("pk").last() if judge else None


def _require_ended(run: Run | None) -> None:
    """Otherwise its waiting texts would be paid for twice."""
    if run and run.state in (Run.State.RUNNING, Run.State.PAUSED):
        raise Refusal(f"{run.model} has a judging that has not ended. Resume it (--resume) or cancel it first.")


@transaction.atomic
def _queue(plan: JudgePlan, texts: Sequence[Lacking], actor: User | None, *, trial: bool) -> Run:
    study, model = plan.study, plan.model
    tasks = [task.slug for task in plan.tasks if any(field.task_id == task.pk for field in plan.fields)]
    run = study.runs.create(
        model=model,
        purpose=Run.Purpose.JUDGING,
        settings={
            "prompt_version": prompt.VERSION,
            "temperature": study.temperature,
            "tasks": tasks,
            "constrained": plan.constrained,
        },
        spending_cap=None if trial else plan.spending_cap,
        trial=trial,
        development=plan.development,
        started_by=actor,
    )
    calls = Call.objects.bulk_create((Call(model=model, run=run) for _ in texts), _BATCH)
    sql.analyse_after(len(calls), Call, Hearing)
    hearings = (
        Hearing(call=call, response_id=each.text.response, field=each.field)
        for call, each in zip(calls, texts, strict=True)
    )
    Hearing.objects.bulk_create(hearings, _BATCH)
    audit.record(study, actor, "judging.tried" if trial else "judging.started", run, model=model.name, calls=len(calls))
    return run


def _copy_to_twins(judge: Judge, twins: Sequence[Lacking], actor: User | None) -> None:
    found = Grade.objects.select_related("judge_run").prefetch_related("verdicts")
    grades = found.in_bulk([each.twin for each in twins])
    for each in twins:
        if (grade := grades.get(each.twin)) and grade.judge_run:
            store_judgement(judge, grade.judge_run, each.responses, each.field, assessment_of(grade))
    if twins:
        audit.record(judge.study, actor, "grades.shared", judge, responses=sum(len(each.responses) for each in twins))
