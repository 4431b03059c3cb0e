"""The order in which a reader meets cases, found by walking an index rather than by sorting the study.

Cases lie on a ring in the order of their random lots. Each reader goes round it from a point of their own, one way or
the other, and each assignment keeps a bookmark, so that the walk never crosses what the reader has done already.
"""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from annotations.cases.models import Case, ItemQuerySet, lot_below
from annotations.reads.models.reading import Assignment, Vacancy
from annotations.studies.models import Member
from annotations.work import drafts

# Multiples of the golden ratio spread any number of starting points evenly.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Turn:
    case_id: int
    bookmark: int


def next_turn(member: Member, readable: ItemQuerySet) -> Turn | None:
    """Cases that others have read come first, so that references appear from the start of the study.

    Then come the unread ones, then those to which the member is not blind, and last those that they skipped.
    """
    start = lot_below(member.pk * _GOLDEN % 1)
    bookmark = member.assignments.order_by("-opened_at").values_list("bookmark", flat=True).first() or start
    wanted = Exists(readable.filter(case=OuterRef("pk")))
    skips = member.assignments.filter(state=Assignment.State.SKIPPED)
    skipped, seen = skips.values("case"), member.exposures.values("case")

    begun = Vacancy.objects.filter(study=member.study_id).exclude(last_reader=member)
    if found := _walk(member, begun.filter(wanted).exclude(pk__in=skipped).exclude(pk__in=seen), start):
        return Turn(found[0], bookmark)
    cases = Case.objects.filter(wanted, study=member.study_id)
    fresh = cases.exclude(pk__in=skipped)
    if found := _walk(member, fresh.exclude(pk__in=seen), bookmark) or _walk(member, fresh, bookmark):
        return Turn(*found)
    longest_ago = cases.filter(pk__in=skipped).order_by(drafts.skipped_last(skips.filter(case=OuterRef("pk"))))
    case_id = longest_ago.values_list("pk", flat=True).first()
    return Turn(case_id, bookmark) if case_id else None


def note_vacancy(case: Case, reader: Member, vacant: bool) -> None:
    """Call when a case has been read, saying whether it needs another reader."""
    Vacancy.objects.filter(case=case).delete()
    if vacant:
        Vacancy.objects.create(case=case, study_id=case.study_id, lot=case.lot, last_reader=reader)


def _walk(member: Member, ring: QuerySet[Any], lot: int) -> tuple[int, int] | None:
    """The id and lot of the first row from `lot` on, in the member's direction."""
    order, ahead, behind = ("lot", "lot__gte", "lot__lt") if member.pk % 2 else ("-lot", "lot__lte", "lot__gt")
    rows = ring.order_by(order).values_list("pk", "lot")
    return rows.filter(**{ahead: lot}).first() or rows.filter(**{behind: lot}).first()
