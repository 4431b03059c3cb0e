"""A study's judges, of which one counts at a time."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.changes import Change, tasks_changed
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Field, Member, Study
from annotations.tables.names import fold
from evaluations.grading.grades import Assessment
from evaluations.grading.imported import as_exported
from evaluations.grading.judge import prompt
from evaluations.grading.judge.models import Judge
from evaluations.runs.models import Model, Response

_NEVER = datetime.fromtimestamp(0, UTC)


def find_judge(study: Study, model: Model, *, constrained: bool = False) -> Judge | None:
    """The judge that this model would be if it were started now."""
    alike = study.judges.filter(model=model, prompt_version=prompt.VERSION, temperature=study.temperature)
    return alike.filter(constrained=constrained).first()


def appoint(
    study: Study, model: Model, actor: User | None, *, development: bool = False, constrained: bool = False
) -> Judge:
    """Make the model the judge that counts on test cases, or on development cases. The caller locks the study."""
    judge = find_judge(study, model, constrained=constrained)
    if judge is None:
        taken = {fold(name) for name in study.judges.values_list("name", flat=True)}
        names = (model.name if n == 1 else f"{model.name} ({n})" for n in count(1))
        judge = study.judges.create(
            name=next(name for name in names if fold(name) not in taken),
            model=model,
            prompt_version=prompt.VERSION,
            temperature=study.temperature,
            constrained=constrained,
            chosen_at=_NEVER,
        )
    if development:
        judge.developed_at = timezone.now()
        judge.save(update_fields=["developed_at"])
        _counting_changed(judge)
    else:
        pick_judge(judge, actor)
    return judge


@transaction.atomic(savepoint=False)
def pick_judge(judge: Judge, actor: User | None) -> Judge | None:
    """Make this the judge whose grades are scored. Returns the one that it displaces."""
    present = Judge.objects.in_order(judge.study).first()
    if present == judge and judge.chosen_at != _NEVER:
        return None
    judge.chosen_at = timezone.now()
    judge.save(update_fields=["chosen_at"])
    audit.record(judge.study, actor, "judge.picked", judge, name=judge.name)
    _counting_changed(judge)
    return None if present == judge else present


def set_aside(judge: Judge) -> None:
    """Let any other judge count before this one."""
    judge.chosen_at = _NEVER
    judge.save(update_fields=["chosen_at"])
    _counting_changed(judge)


def import_judge(member: Member, counts: bool | None, actor: User | None) -> Judge | None:
    """Note a judge that a table names. A new one counts, unless the table says not. Returns the one displaced."""
    judge, new = Judge.objects.get_or_create(
        member=member, defaults={"study": member.study, "name": member.name, "chosen_at": _NEVER}
    )
    if not new:
        return None
    if counts is False:
        _counting_changed(judge)
        return None
    displaced = pick_judge(judge, actor)
    return displaced if displaced and displaced.chosen_at != _NEVER else None


def require_copy(judge: Judge, response: Response, field: Field, given: Assessment) -> None:
    """Refuse a grade that is imported under the name of a judge that ran here, unless that judge gave it."""
    if grade := response.grades.standing().filter(judge.its_grades, field=field).first():
        made = as_exported(grade)
        # An export lists only the verdicts on present key points.
        verdicts = {point: value for point, value in made.verdicts.items() if point in given.verdicts}
        quotes = {point: quote for point, quote in made.quotes.items() if point in verdicts}
        if given == replace(made, verdicts=verdicts, quotes=quotes):
            return
    raise Refusal(f"{judge} has judged in this study, and did not give this grade. Import it under another name.")


def _counting_changed(judge: Judge) -> None:
    tasks_changed(judge.study, change=Change.GRADES)
