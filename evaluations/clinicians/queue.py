"""Which items a clinician may answer, which case comes next and in which arm, and how far each has come."""

import hashlib
import random
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum

from annotations.cases.models import Case, Exposure, Item, ItemQuerySet
from annotations.reads.models import Flag, Reference
from annotations.studies.models import Member
from evaluations.clinicians.models import Attempt, Authorship, Clinician, Group
from evaluations.runs.models import Response
from evaluations.runs.plans import applicable
from evaluations.runs.prompts import Setup


class CaseToAnswer(NamedTuple):
    case_id: int
    assisted: bool
    item_ids: list[int]


def places_of(member: Member) -> QuerySet[Clinician]:
    """The member's places in the groups that are handing out cases."""
    places = member.clinicians.filter(is_active=True, group__is_open=True, member__is_reader=True)
    return places.exclude(group__settings={}).select_related("group").order_by("group")


def only_answers(member: Member) -> bool:
    """Whether a group keeps this reader from reading cases for the references."""
    return member.clinicians.filter(is_active=True, group__answers_only=True).exists()


def advice_of(group: Group) -> QuerySet[Response]:
    """The adviser's first reply to each item. A refusal is shown too: leaving it out would flatter the model."""
    return Response.objects.filter(run=group.adviser_id or 0, repeat=1).exclude(status__in=Response.MISSING)


def items_of(group: Group) -> ItemQuerySet:
    """What the group is asked: those items of its tasks that have a reference and, if it is advised, advice."""
    items = Item.objects.included(group.study).filter(
        Exists(Reference.objects.current().filter(item=OuterRef("pk"))), task__in=group.tasks.values("pk")
    )
    items = applicable(items, Setup.model_validate(group.settings))
    if group.is_assisted:
        items = items.filter(Exists(advice_of(group).filter(item=OuterRef("pk"))))
    if not group.most_cases:
        return items
    # Cases that someone has begun keep their place when others get a reference.
    begun = Exists(Attempt.objects.filter(clinician__group=group, case=OuterRef("pk")))
    cases = Case.objects.filter(pk__in=items.values("case")).order_by(begun.desc(), "random_order", "pk")
    return items.filter(case__in=cases.values("pk")[: group.most_cases])


def kept_from(clinician: Clinician, member: Member) -> Q:
    """Of cases: the member shaped or saw a reference, met the case in another group, or may not see it for a flag.

    Seeing advice is recorded as knowing a model's reply, which is why only the other kind of exposure is asked for.
    """
    flags = Flag.objects.filter(Q(kind=Flag.Kind.IDENTIFIERS) | Q(member=member), resolved_at=None)
    return (
        Q(pk__in=member.exposures.filter(kind=Exposure.Kind.ANSWERS).values("case"))
        | Q(pk__in=member.reads.values("item__case"))
        | Q(pk__in=Reference.objects.filter(author=member).values("item__case"))
        | Q(pk__in=member.grades.values("response__item__case"))
        | Q(pk__in=member.attempts.exclude(clinician=clinician).values("case"))
        | Q(pk__in=flags.values("case"))
    )


def unanswered(clinician: Clinician) -> ItemQuerySet:
    """The group's items that lack this person's final answer."""
    own = clinician.authorships.filter(response__item=OuterRef("pk"))
    if clinician.group.design == Group.Design.REVISE:
        own = own.filter(response__run__arm__assisted=True)
    return items_of(clinician.group).filter(~Exists(own))


def left_to_answer(clinician: Clinician) -> ItemQuerySet:
    if clinician.member is None:
        return Item.objects.none()
    cases = Case.objects.filter(kept_from(clinician, clinician.member), study=clinician.group.study_id)
    return unanswered(clinician).exclude(case__in=cases.values("pk"))


def cases_done(clinician: Clinician) -> int:
    own = clinician.authorships.all()
    if clinician.group.design == Group.Design.REVISE:
        own = own.filter(response__run__arm__assisted=True)
    return own.values("response__item__case").distinct().count()


def yet_to_answer(member: Member, case: str) -> tuple[str, list[Any]]:
    """SQL and its parameters for whether a group may still ask the member the case whose id is in this column.

    It is part of queries that every grade waits for, so it leaves out the rarer reasons for not asking.
    """
    if not member.is_reader:
        return "FALSE", []
    query = f"""EXISTS (
        SELECT 1 FROM clinicians_clinician person JOIN clinicians_group grp ON grp.id = person.group_id
        JOIN clinicians_group_tasks given ON given.group_id = grp.id
        JOIN cases_item asked ON asked.task_id = given.task_id AND asked.case_id = {case}
        WHERE person.member_id = %s AND person.is_active AND grp.is_open
            AND NOT EXISTS (SELECT 1 FROM cases_exposure
                WHERE member_id = person.member_id AND case_id = asked.case_id AND kind = 'answers')
            AND NOT EXISTS (SELECT 1 FROM clinicians_attempt WHERE clinician_id = person.id AND case_id = asked.case_id
                AND state = 'submitted' AND (assisted OR grp.design != '{Group.Design.REVISE}')))"""
    return query, [member.pk]


def next_turn(clinician: Clinician) -> CaseToAnswer | None:
    """Each person meets the cases in a random order of their own. What they skipped comes last.

    The caller holds the group's lock, since the half design looks at what the others were given.
    """
    left, design = left_to_answer(clinician), clinician.group.design
    cases = dict(left.values_list("case", "case__random_order"))
    if not cases:
        return None
    skips = clinician.attempts.filter(state=Attempt.State.SKIPPED).values_list("case").annotate(Max("closed_at"))
    skipped = {case: at for case, at in skips if case in cases}

    def drawn(case: int) -> bytes:
        return hashlib.sha256(f"{cases[case]} {clinician.pk}".encode()).digest()

    fresh = sorted(cases.keys() - skipped.keys(), key=drawn)
    order = fresh or [min(skipped, key=skipped.__getitem__)]
    case_id, assisted = order[0], False
    if design == Group.Design.HALF:
        case_id, assisted = _allocate(clinician, order)
    elif design == Group.Design.REVISE:
        committed = left.filter(Exists(clinician.authorships.filter(response__item=OuterRef("pk"))))
        waiting = set(committed.values_list("case", flat=True))
        last = clinician.attempts.order_by("-opened_at").first()
        if last and last.state == Attempt.State.SUBMITTED and last.case_id in waiting:
            case_id = last.case_id
        else:
            case_id = next((case for case in order if case in waiting), case_id)
        if assisted := case_id in waiting:
            left = committed
    return CaseToAnswer(
        case_id, assisted, list(left.filter(case=case_id).order_by("task", "pk").values_list("pk", flat=True))
    )


def _allocate(clinician: Clinician, order: list[int]) -> tuple[int, bool]:
    """A case and its arm, by minimisation. A case that the person has met keeps the arm that it had.

    Their cases with advice never differ in number by more than one from those without. Within that, they get the case
    that the group has seen most often in the other arm, and ties are broken at random.
    """
    given = Attempt.objects.filter(clinician__group=clinician.group_id).values_list("clinician", "case", "assisted")
    own: dict[int, bool] = {}
    surplus: Counter[int] = Counter()
    for person, case, assisted in given.distinct():
        surplus[case] += 1 if assisted else -1
        if person == clinician.pk:
            own[case] = assisted
    if met := next((case for case in order if case in own), None):
        return met, own[met]
    ahead = sum(1 if assisted else -1 for assisted in own.values())
    arms = [ahead < 0] if ahead else random.SystemRandom().sample([True, False], 2)
    choices = ((case, assisted) for assisted in arms for case in order)
    return min(choices, key=lambda choice: surplus[choice[0]] * (1 if choice[1] else -1))


def later_authors(group: Group) -> QuerySet[Authorship]:
    """The group's answers whose author has since had a hand in the item's reference."""
    written = Reference.objects.filter(item=OuterRef("response__item"), author=OuterRef("clinician__member"))
    return Authorship.objects.filter(Exists(written), clinician__group=group)


@dataclass(frozen=True)
class ClinicianProgress:
    clinician: Clinician
    unaided: int
    assisted: int
    waiting: int
    barred: int
    """Cases that they cannot answer, because they shaped or saw the reference, or for a flag."""
    median_seconds: float | None
    """To their final answer."""


def progress_of(group: Group) -> list[ClinicianProgress]:
    """It counts cases, and reads no answer."""
    return [_progress(clinician) for clinician in group.clinicians.select_related("member")]


def _progress(clinician: Clinician) -> ClinicianProgress:
    group = clinician.group
    cases = clinician.authorships.values_list("response__run__arm__assisted", "response__item__case")
    rows = list(cases.annotate(Sum("seconds")))
    times = [seconds for assisted, _, seconds in rows if seconds and (assisted or group.design != Group.Design.REVISE)]
    left = waiting = 0
    if clinician.is_active and not group.is_imported:
        left, waiting = (items(clinician).values("case").distinct().count() for items in (unanswered, left_to_answer))
    assisted = sum(row[0] for row in rows)
    usual = median(times) if times else None
    return ClinicianProgress(clinician, len(rows) - assisted, assisted, waiting, left - waiting, usual)
