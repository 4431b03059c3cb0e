"""The order in which a reader meets cases, found by walking an index rather than by sorting the study.

Cases lie on a ring in the order of their random lots. Each reader goes round it from a point of their own, one way or
the other, and each assignment keeps a bookmark, so that the walk never crosses what the reader has done already.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from django.db.models import OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.cases.models import Case, Exposure, Item, ItemQuerySet, lot_below
from annotations.reads.models.reading import Assignment, Vacancy
from annotations.reads.openings import limits_of, open_to
from annotations.studies.models import Member, Study
from annotations.work import drafts
from annotations.work.queries import fetch, fetch_first

# Multiples of the golden ratio spread any number of starting points evenly.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Turn:
    case_id: int
    bookmark: int


class _Among(StrEnum):
    """Each takes in more of what a member may read than the one before."""

    BEGUN = auto()
    BLIND = auto()
    UNSKIPPED = auto()


def next_turn(member: Member) -> Turn | None:
    """Cases that others have read come first, so that references appear from the start of the study.

    Then come the unread ones, then those to which the member is not blind, and last those that they skipped.
    """
    start, limits = lot_below(member.pk * _GOLDEN % 1), limits_of(member)
    bookmark = start if (reached := bookmark_of(member)) is None else reached
    if fetch(_any_vacancy, member.study_id, member.pk) and (found := _walk(member, limits, _Among.BEGUN, start)):
        return Turn(found[0], bookmark)
    for among in (_Among.BLIND, _Among.UNSKIPPED):
        if found := _walk(member, limits, among, bookmark):
            return Turn(*found)
    skips = _skips(member.pk)
    skipped = open_to(member.study, member.pk, limits, timezone.now()).filter(case__in=skips.values("case"))
    case_id = skipped.order_by(drafts.skipped_last(skips.filter(case=OuterRef("case")))).values_list("case").first()
    return Turn(case_id[0], bookmark) if case_id else None


def bookmark_of(member: Member) -> int | None:
    def latest(member: int) -> QuerySet[Assignment, int | None]:
        return Assignment.objects.filter(member=member).order_by("-opened_at").values_list("bookmark", flat=True)[:1]

    return fetch_first(latest, member.pk)


def note_vacancy(case: Case, reader: Member, vacant: bool) -> None:
    """Call when a case has been read, saying whether it needs another reader."""
    Vacancy.objects.filter(case=case).delete()
    if vacant:
        Vacancy.objects.create(case=case, study_id=case.study_id, lot=case.lot, last_reader=reader)


def _any_vacancy(study: int, member: int) -> QuerySet[Vacancy]:
    return Vacancy.objects.filter(~Q(last_reader=member), study=study)[:1]


def _skips(member: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(member=member, state=Assignment.State.SKIPPED)


def _walk(member: Member, limits: list[str], among: _Among, start: int) -> tuple[int, int] | None:
    """The first case from the lot `start` on, in the member's direction, with its lot."""
    study, lot = member.study, "case__vacancy__lot" if among == _Among.BEGUN else "case__lot"
    order, ahead, behind = (lot, "gte", "lt") if member.pk % 2 else (f"-{lot}", "lte", "gt")

    def first(side: str) -> tuple[int, int] | None:
        def nearest(member: int, start: int, now: datetime) -> QuerySet[Item, tuple[int, int]]:
            items = _among(study, member, limits, among, now).filter(**{f"{lot}__{side}": start})
            return items.order_by(order).values_list("case", lot)[:1]

        return fetch_first(nearest, member.pk, start, timezone.now())

    return first(ahead) or first(behind)


def _among(study: Study, member: int, limits: list[str], among: _Among, now: datetime) -> ItemQuerySet:
    items = open_to(study, member, limits, now).filter(~Q(case__in=_skips(member).values("case")))
    if among != _Among.UNSKIPPED:
        items = items.filter(~Q(case__in=Exposure.objects.filter(member=member).values("case")))
    if among == _Among.BEGUN:
        items = items.filter(~Q(case__vacancy__last_reader=member), case__vacancy__study=study)
    return items
