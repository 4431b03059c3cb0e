"""Starting a run."""

from collections.abc import Sequence

from django.db import transaction

from annotations.accounts.models import User
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.design import freeze
from annotations.studies.models import Study, Task
from evaluations.runs.allowances import allow
from evaluations.runs.baselines import MAJORITY
from evaluations.runs.baselines.majority import commonest_answers
from evaluations.runs.models import CLEAN, Call, Model, Response, Run
from evaluations.runs.prompts import Setup

MAX_REPEATS = 100
_BATCH = 2000


@transaction.atomic
def start_run(
    study: Study, model: Model, tasks: Sequence[Task], actor: User | None, *, repeats: int = 1, condition: str = CLEAN
) -> Run:
    """Queue a call for every item and repeat. Workers find them by their sweep, or at once through `jobs.dispatch`."""
    if condition != CLEAN:
        raise Refusal(f"There is no condition '{condition}'. The conditions are: {CLEAN}.")
    if not 1 <= repeats <= MAX_REPEATS:
        raise Refusal(f"A run has between 1 and {MAX_REPEATS} repeats.")
    items = Item.objects.included(study).filter(task__in=tasks).order_by("case__lot", "pk")
    asked = list(items.values_list("pk", "task"))
    if not asked:
        raise Refusal("There is nothing to ask yet. Import cases first.")
    allow(study, model, actor)
    setup = Setup(temperature=study.temperature, max_tokens=model.max_tokens, shown_metadata=study.shown_metadata)
    run = study.runs.create(
        model=model, condition=condition, repeats=repeats, settings=setup.model_dump(), started_by=actor
    )
    with_items = {task for _, task in asked}
    tasks = [task for task in tasks if task.pk in with_items]
    for task in tasks:
        commonest = commonest_answers(task) if model.name == MAJORITY else {}
        run.run_tasks.create(task=task, prompt=task.prompt, commonest=commonest)
    responses = Response.objects.bulk_create(
        (Response(run=run, item_id=item, repeat=repeat) for repeat in range(1, repeats + 1) for item, _ in asked),
        _BATCH,
    )
    Call.objects.bulk_create((Call(model=model, run=run, response=response) for response in responses), _BATCH)
    freeze(tasks)
    audit.record(study, actor, "run.started", run, model=model.name, responses=len(responses))
    return run
