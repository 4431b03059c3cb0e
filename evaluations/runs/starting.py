"""Starting runs and trials, and extending a run to what has been added since."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.changes import gathered
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.design import freeze
from annotations.studies.models import Study, Task
from annotations.work import sql
from evaluations.runs.allowances import allow, require_allowed
from evaluations.runs.baselines import MAJORITY, commonest_answers
from evaluations.runs.lifecycle import require_current, run_changed
from evaluations.runs.models import CLEAN, Call, Model, Response, Run
from evaluations.runs.plans import Asked, Plan, Scope, Selection
from evaluations.runs.prompts import Setup

_BATCH = 2000


def start_run(
    study: Study, model: Model, tasks: Sequence[Task], actor: User | None, *, repeats: int = 1, condition: str = CLEAN
) -> Run:
    """Ask every case at the study's temperature, allowing the model as the command line does."""
    plan = Plan(Scope(study, tasks), model, study.temperature, condition, repeats)
    plan.check()
    with transaction.atomic():
        allow(study, model, actor)
        return _start(plan, plan.asked, actor)


def launch(plans: Sequence[Plan], actor: User | None, *, again: bool = False) -> list[Run]:
    """Start all of these runs or none. Workers find them by their sweep, or at once through `jobs.dispatch`.

    Only `again` starts a run whose like is under way, since a second press of a button would pay for it twice.
    """
    # Screening the cases takes a while, and on SQLite a transaction keeps everyone else from writing.
    for plan in plans:
        plan.check()
    with gathered():
        study = Study.objects.select_for_update(no_key=True).get(pk=plans[0].scope.study.pk)
        for plan in [] if again else plans:
            under_way = study.runs.filter(state=Run.State.RUNNING, trial=False, run_tasks__task__in=plan.scope.tasks)
            if twin := under_way.filter(model=plan.model, condition=plan.condition, imported=False).first():
                raise Refusal(f"{plan.model} is already being asked this, in run {twin.pk}. Wait for it, or cancel it.")
        return [_start(plan, plan.asked, actor) for plan in plans]


def start_trial(plan: Plan, item_id: int, actor: User | None) -> Run:
    """A run of one item that never counts. `jobs.make_trial` asks it."""
    plan.check()
    if plan.model.kind == Model.Kind.MANUAL:
        raise Refusal(f"{plan.model} is asked by hand, so it has no trial.")
    if not (asked := [asked for asked in plan.sent if asked.item == item_id]):
        raise Refusal("That case is not one of those that would be sent.")
    return _start(plan, asked, actor, trial=True)


def extend_run(run: Run, actor: User | None) -> int:
    """Ask what the run lacks: new items that fit its selection, and cases no longer withheld. Returns how many."""
    if run.imported or run.trial:
        raise Refusal("Neither a trial nor imported answers can be extended.")
    if run.model.kind == Model.Kind.ENCODER:
        raise Refusal("An encoder’s run cannot be extended. Start its probe again.")
    require_current(run)
    require_allowed(run.study, run.model)
    scope, setup = _scope_now(run), Setup.model_validate(run.settings)
    fitting, withheld = scope.asked_under(setup), scope.withheld_from(run.model, setup)
    with transaction.atomic():
        run = Run.objects.select_for_update(no_key=True).get(pk=run.pk)
        if run.state == Run.State.CANCELLED:
            raise Refusal("This run was cancelled. Start a new run.")
        present = set(run.responses.values_list("item", flat=True))
        new = [asked for asked in fitting if asked.item not in present]
        free = {asked.item for asked in fitting if asked.case not in withheld}
        if queued := _release(run, free) + _queue(run, _add_responses(run, new, withheld)):
            Run.objects.filter(pk=run.pk, state=Run.State.FINISHED).update(state=Run.State.RUNNING, finished_at=None)
        if new or queued:
            audit.record(run.study, actor, "run.extended", run, responses=queued)
            run_changed(run)
    return queued


def unasked(run: Run) -> int:
    """How many items have come to fit the run since it began."""
    present = set(run.responses.filter(repeat=1).values_list("item", flat=True))
    return sum(asked.item not in present for asked in _scope_now(run).asked_under(Setup.model_validate(run.settings)))


def _release(run: Run, items: Collection[int]) -> int:
    released = [one for one in run.responses.filter(status=Response.Status.WITHHELD) if one.item_id in items]
    for response in released:
        response.status, response.updated_at = Response.Status.PENDING, timezone.now()
    Response.objects.bulk_update(released, ["status", "updated_at"], _BATCH)
    # One that was withheld only at the moment of sending has its call already.
    stopped = run.calls.filter(state=Call.State.WITHHELD, response__status=Response.Status.PENDING)
    with_call = set(stopped.values_list("response", flat=True))
    stopped.update(state=Call.State.QUEUED, attempts=0, error="", not_before=timezone.now())
    _queue(run, [response for response in released if response.pk not in with_call])
    return len(released)


def _scope_now(run: Run) -> Scope:
    selection = Selection.model_validate(run.selection)
    scope = Scope(run.study, [run_task.task for run_task in run.run_tasks.select_related("task")], selection)
    if selection.sample:
        # Drawn again from more cases, it would be another sample.
        scope.cases = set(run.responses.values_list("item__case", flat=True))
    return scope


@transaction.atomic
def _start(plan: Plan, asked: Sequence[Asked], actor: User | None, *, trial: bool = False) -> Run:
    study, model = plan.scope.study, plan.model
    require_allowed(study, model)
    run = study.runs.create(
        model=model,
        condition=plan.condition,
        repeats=1 if trial else plan.repeats,
        settings=plan.setup.model_dump(mode="json"),
        selection={} if trial else plan.scope.selection.model_dump(exclude_defaults=True),
        spending_cap=plan.spending_cap if model.kind == Model.Kind.LANGUAGE and not trial else None,
        trial=trial,
        started_by=actor,
    )
    with_items = {one.task for one in asked}
    tasks = [task for task in plan.scope.tasks if task.pk in with_items]
    for task in tasks:
        commonest = commonest_answers(task) if model.name == MAJORITY else {}
        run.run_tasks.create(task=task, prompt=task.prompt, commonest=commonest)
    responses = _add_responses(run, asked, plan.withheld)
    withheld = len(responses) - _queue(run, responses)
    freeze(tasks)
    action = "run.tried" if trial else "run.started"
    audit.record(study, actor, action, run, model=model.name, responses=len(responses), withheld=withheld)
    run_changed(run)
    return run


def _add_responses(run: Run, asked: Sequence[Asked], withheld: Collection[int]) -> list[Response]:
    responses = (
        Response(
            run=run,
            item_id=one.item,
            repeat=repeat,
            status=Response.Status.WITHHELD if one.case in withheld else Response.Status.PENDING,
        )
        for repeat in range(1, run.repeats + 1)
        for one in asked
    )
    return Response.objects.bulk_create(responses, _BATCH)


def _queue(run: Run, responses: Sequence[Response]) -> int:
    pending = (response for response in responses if response.status == Response.Status.PENDING)
    calls = Call.objects.bulk_create((Call(model_id=run.model_id, run=run, response=r) for r in pending), _BATCH)
    sql.analyse_after(len(calls), Call, Response)
    return len(calls)
