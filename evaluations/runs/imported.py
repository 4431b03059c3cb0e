"""Storing responses that were made elsewhere."""

from copy import copy

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.references import lock
from annotations.studies import audit
from annotations.studies.design import freeze
from annotations.studies.models import Study, Task
from annotations.tables.cells import trim
from evaluations.runs.models import CLEAN, Model, Response, Run, RunTask

_LONGEST_NAME = 100
_CONTENT = ("status", "text", "values", "probabilities", "missing", "parser_version")


@transaction.atomic
def import_response(study: Study, response: Response, model: str, condition: str, actor: User | None) -> bool:
    """Add an unsaved response to the model's imported run, which then counts for its task. False if it was there.

    It may fill in what an earlier import left missing, and is refused if it says anything else.
    """
    lock(response.item.case_id)
    task, counting = response.item.task, counting_run(response.item.task, model, condition)
    if counting and not counting.imported and _is_copy(response, counting):
        return False
    run = counting if counting and counting.imported else _imported_run(study, model, condition, actor)
    if present := response_in(run, response.item, response.repeat):
        if column := contradiction(present, response):
            raise Refusal(
                f"{run.model} already has a response to this item and repeat, with another value for {column}. "
                "Responses are never overwritten: give this one its own repeat, condition or model name."
            )
        response = completed(present, response)
        if all(getattr(response, name) == getattr(present, name) for name in _CONTENT):
            return False
    else:
        response = copy(response)  # The caller's stays unsaved, whatever becomes of the transaction.
    response.run = run
    response.save()
    if response.repeat > run.repeats:
        Run.objects.filter(pk=run.pk, repeats__lt=response.repeat).update(repeats=response.repeat)
    if run != counting:
        run.run_tasks.update_or_create(task=task, defaults={"chosen_at": timezone.now()})
        freeze(Task.objects.filter(pk=task.pk))
        if counting:
            audit.record(study, actor, "run.picked", run)
    return True


def counting_run(task: Task, model: str, condition: str) -> Run | None:
    """The run that counts for the task. Letter case matters only where it tells two models apart."""
    asked = RunTask.objects.filter(task=task, run__trial=False).select_related("run__model").order_by("chosen_at", "pk")
    runs = [
        each.run
        for each in asked
        if (each.run.model.name.casefold(), each.run.condition.casefold()) == (model.casefold(), condition.casefold())
    ]
    exact = [run for run in runs if run.model.name == model]
    return next(reversed(exact or runs), None)


def response_in(run: Run, item: Item, repeat: int) -> Response | None:
    return next(iter(Response.objects.filter(run=run, item=item, repeat=repeat)), None)


def contradiction(present: Response, new: Response) -> str:
    """The first column in which two accounts of a response differ, or "". Missing is not different."""
    if present.status in Response.MISSING or new.status in Response.MISSING:
        return ""
    if present.text and new.text and trim(present.text) != trim(new.text):
        return "text"
    for slug in sorted({*present.values, *new.values} - {*present.missing, *new.missing}):
        differs = _trimmed(present.values.get(slug)) != _trimmed(new.values.get(slug))
        if differs and not _was_resolved(present, new, slug):
            return str(slug)
    for slug in sorted(present.probabilities.keys() & new.probabilities.keys()):
        if present.probabilities[slug] != new.probabilities[slug]:
            return f"the probabilities of {slug}"
    return "status" if present.status != new.status and not present.values and not new.values else ""


def completed(present: Response, new: Response) -> Response:
    """A copy of `present` with what only `new` says. They must not contradict each other."""
    whole = copy(present)
    if new.status in Response.MISSING:
        return whole
    if present.status in Response.MISSING:
        for name in _CONTENT:
            setattr(whole, name, getattr(new, name))
        return whole
    whole.values = new.values | present.values
    whole.probabilities = new.probabilities | present.probabilities
    whole.missing = [slug for slug in present.missing if slug in new.missing]
    if new.text and not present.text:
        whole.text, whole.parser_version = new.text, new.parser_version
    if whole.values:
        whole.status = Response.Status.ANSWERED
    return whole


def _was_resolved(present: Response, new: Response, slug: str) -> bool:
    """Whether a person has read the field that `new` leaves unparsed, so that the same table can be imported again."""
    return bool(present.pk and slug not in new.values and present.corrections.standing().filter(field__slug=slug))


def _is_copy(response: Response, run: Run) -> bool:
    """Whether this comes from an export of the run. A reply that had to be parsed does not, however alike it is."""
    made = response_in(run, response.item, response.repeat)
    return bool(
        made
        and response.parser_version is None
        and (made.status, trim(made.text)) == (response.status, response.text)
        and not contradiction(made, response)
    )


def _imported_run(study: Study, name: str, condition: str, actor: User | None) -> Run:
    if max(len(name), len(condition)) > _LONGEST_NAME:
        raise Refusal(f"The name of a model or condition has at most {_LONGEST_NAME} characters. Shorten it.")
    known = Model.objects.filter(Q(runs__study=study) | Q(name=name)).distinct()
    alike = sorted((model for model in known if model.name.casefold() == name.casefold()), key=lambda m: m.name != name)
    model = alike[0] if alike else Model.objects.get_or_create(name=name, defaults={"kind": Model.Kind.IMPORTED})[0]
    conditions = {each.casefold(): each for each in (*study.runs.values_list("condition", flat=True), CLEAN)}
    run, new = study.runs.get_or_create(
        model=model,
        condition=conditions.get(condition.casefold(), condition),
        imported=True,
        defaults={"state": Run.State.FINISHED, "finished_at": timezone.now(), "started_by": actor},
    )
    if new:
        audit.record(study, actor, "run.imported", run, model=model.name)
    return run


def _trimmed(value: object) -> object:
    return trim(value) if isinstance(value, str) else value
